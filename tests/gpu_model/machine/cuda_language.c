/* What CUDA C++ has built in, for kernels that are compiled at run time. */
#include "compiler/compiled_kernel.h"
#include "memory.h"

static model_triple place_in(const uint32_t size[3], uint32_t index) {
    return (model_triple){index % size[0], index / size[0] % size[1], index / size[0] / size[1]};
}

model_triple model_thread_place(void) {
    return place_in(the_launch.block_size, (uint32_t)running->thread);
}

/* The scheduler counts blocks cluster by cluster. */
model_triple model_block_place(void) {
    const uint32_t *size = the_launch.cluster_extent;
    const uint32_t *grid = the_launch.grid_size;
    const uint32_t clusters[3] = {grid[0] / size[0], grid[1] / size[1], grid[2] / size[2]};
    const model_triple outer = place_in(clusters, running->block->index / the_launch.cluster_size);
    const model_triple inner = place_in(size, (uint32_t)running->block->rank);
    return (model_triple){outer.x * size[0] + inner.x, outer.y * size[1] + inner.y,
                          outer.z * size[2] + inner.z};
}

model_triple model_block_size(void) {
    const uint32_t *size = the_launch.block_size;
    return (model_triple){size[0], size[1], size[2]};
}

model_triple model_grid_size(void) {
    const uint32_t *size = the_launch.grid_size;
    return (model_triple){size[0], size[1], size[2]};
}

void model_thread_fence(void) {
    global_release();
    global_acquire();
}

void *model_dynamic_shared(void) {
    return running->block->shared + SHARED_RESERVED_BYTES;
}

void *model_static_shared(uint32_t bytes_before_the_end) {
    return running->block->shared + SHARED_UNIT_BYTES - bytes_before_the_end;
}

void model_before_atomic(void *address, size_t bytes) {
    yield();
    if ((uintptr_t)address - (uintptr_t)running->block->shared >= SHARED_UNIT_BYTES)
        global_check(running, address, bytes, ACCESS_ATOMIC);
}

/* One that changes nothing may be a poll, so a wait that can never end is reported. */
void model_after_atomic(uint64_t before, uint64_t after) {
    if (before == after)
        flag_polled(before);
    else
        flag_changed();
}
