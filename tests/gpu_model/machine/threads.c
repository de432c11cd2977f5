/* A thread's place in the grid, its registers, and its wait for the previous kernel. */
#include "machine.h"
#include "model_primitives.h"

uint32_t thread_index(void) {
    return running->thread;
}

uint32_t warp_index(void) {
    return running->thread / WARP_THREADS;
}

uint32_t group_index(void) {
    return running->block->index;
}

uint32_t group_count(void) {
    return the_launch.blocks;
}

uint32_t cluster_rank(void) {
    return running->block->rank;
}

/* Nothing promises lane 0. */
int elect_one(void) {
    return (running->thread + the_launch.seed) % WARP_THREADS == 0;
}

/* The previous kernel has in fact ended. The model checks that the thread does not count on it. */
void wait_for_previous_kernel(void) {
    running->previous_kernel_done = true;
    the_launch.awaited_previous = true;
}

void allow_next_kernel(void) {}

static void set_registers(int32_t count, bool allowed) {
    if (!allowed || count < 24 || count > 256 || count % 8 ||
        the_launch.threads % WARPGROUP_THREADS)
        fault("a thread cannot go this way from %d registers to %d, in a block of %d threads",
              running->registers, count, the_launch.threads);
    block *own = running->block;
    while (own->spare_registers < count - running->registers)
        sleep_on(&own->register_waiters, "registers, to have", count);
    own->spare_registers -= count - running->registers;
    running->registers = count;
}

void shrink_registers(int32_t count) {
    set_registers(count, count <= running->registers);
    wake_all(&running->block->register_waiters);
}

void grow_registers(int32_t count) {
    set_registers(count, count >= running->registers);
}
