/* The model passes a right kernel, and catches each mistake that is planted in it. */
#include "harness.h"
#include "planted.h"
#include "runtime/cuda/kernel.h"

#include <stdlib.h>
#include <string.h>

enum {
    ORDERS = 100 /* each launch draws its own */
};

static brim_queue *queue;
static brim_kernel *kernel;
static brim_buffer buffer;
static planted_memory memory;
static planted_parameters parameters;

static void set_up(void) {
    setenv("BRIM_CUDA_DRIVER", PLANTED_MODEL, 1);
    brim_device *device;
    bool pushed;
    CHECK_OK(brim_device_open("cuda", &device));
    CHECK_OK(brim_queue_create(device, &queue));
    CHECK_OK(brim_cuda_kernel_load(device, NULL, "planted", 0, &kernel));
    CHECK_OK(brim_buffer_allocate(device, sizeof memory, &buffer));
    CHECK_OK(brim_cuda_enter(device, &pushed));
    const planted_memory *on_device = buffer.handle;
    const cuda_tensor_view tiles = {.address = on_device->tiles,
                                    .sizes = {64, 64, PLANTED_GROUPS},
                                    .stride_bytes = {128, PLANTED_TILE_BYTES},
                                    .box = {64, 64, 1},
                                    .element_bytes = 2,
                                    .swizzle_bytes = 128};
    const cuda_tensor_view squares = {.address = on_device->squares,
                                      .sizes = {PLANTED_THREADS, 1, PLANTED_GROUPS},
                                      .stride_bytes = {0, sizeof *memory.squares},
                                      .box = {PLANTED_THREADS, 1, 1},
                                      .element_bytes = 4};
    CHECK_OK(brim_cuda_encode_tensor_map(&tiles, &parameters.tiles));
    CHECK_OK(brim_cuda_encode_tensor_map(&squares, &parameters.squares));
    parameters.memory = (uintptr_t)on_device;
}

static brim_status launch_with(planted_bug bug) {
    static const uint16_t bf16_of[PLANTED_GROUPS] = {0x3F80, 0x4000, 0x4040, 0x4080};
    static const cuda_launch launch = {.groups = PLANTED_GROUPS,
                                       .threads = PLANTED_THREADS,
                                       .shared_bytes = PLANTED_SHARED_BYTES,
                                       .cluster_size = 2,
                                       .overlap_previous = true};
    memset(&memory, 0, sizeof memory);
    for (int index = 0; index < PLANTED_GROUPS * 64 * 64; index++)
        memory.tiles[index % PLANTED_GROUPS][index / PLANTED_GROUPS] =
            bf16_of[index % PLANTED_GROUPS];
    CHECK_OK(brim_buffer_write(queue, buffer, &memory, sizeof memory));
    parameters.bug = bug;
    return brim_cuda_launch(queue, kernel, &launch, &parameters);
}

static void check_right(planted_bug bug) {
    for (int order = 0; order < ORDERS; order++) {
        CHECK_OK(launch_with(bug));
        CHECK_OK(brim_buffer_read(queue, &memory, buffer, sizeof memory));
        for (int group = 0; group < PLANTED_GROUPS; group++) {
            for (int thread = 0; thread < PLANTED_THREADS; thread++)
                CHECK(memory.squares[group][thread] == 64 * (group + 1) * (group + 1));
            CHECK(memory.from_peers[group ^ 1] == memory.squares[group][0]);
        }
        CHECK(memory.total == 64 * (1 + 4 + 9 + 16));
    }
}

/* Also checks that the failed launch leaves nothing behind. */
static void check_caught(planted_bug bug, const char *message) {
    brim_status status = BRIM_OK;
    for (int order = 0; order < ORDERS && status == BRIM_OK; order++)
        status = launch_with(bug);
    CHECK_FAILS(status, BRIM_ERROR_DRIVER, message);
    CHECK_OK(launch_with(NO_BUG));
}

TEST(a_right_kernel_passes_in_every_order) {
    set_up();
    check_right(NO_BUG);
    setenv("BRIM_MODEL_RESIDENT", "1", 1);
    check_right(NO_BUG);
}

TEST(waiting_for_the_whole_grid_deadlocks_once_it_is_not_all_resident) {
    set_up();
    check_right(WAIT_FOR_WHOLE_GRID);
    setenv("BRIM_MODEL_RESIDENT", "1", 1);
    check_caught(WAIT_FOR_WHOLE_GRID, "deadlock with 2 of 4 blocks started");
}

TEST(each_mistake_is_named) {
    static const char *const messages[] = {
        [NO_WAIT_FOR_PREVIOUS_KERNEL] = "before the wait for the previous kernel",
        [NO_BARRIER_AFTER_INIT] = "is not initialised",
        [TOO_MANY_BYTES_EXPECTED] = "from thread 0 waits for the mbarrier at 0x400",
        [NO_WAIT_FOR_LOAD] = "is in flight",
        [NO_WGMMA_FENCE] = "a wgmma has no fence",
        [NO_WAIT_FOR_WGMMA] = "exits without waiting for its wgmma",
        [SHARED_OVERRUN] = "out of bounds: 4 shared bytes",
        [NO_PROXY_FENCE] = "no fence for the asynchronous proxy",
        [STAGING_REUSED_EARLY] = "is written while a copy or a wgmma that reads it is in flight",
        [NO_WAIT_FOR_STORE] = "exits without waiting for its stores",
        [RELAXED_CLUSTER_ARRIVAL] = "has not been released to the cluster",
        [EXIT_BEFORE_PEER_READS] = "which has exited",
        [GLOBAL_OVERRUN] = "out of bounds: a write of 4 bytes",
        [NO_RELEASE] = "wrote and has not released",
        [NO_ACQUIRE] = "with no acquire",
    };
    set_up();
    for (planted_bug bug = NO_BUG + 1; bug < WAIT_FOR_WHOLE_GRID; bug++) {
        test_context("bug %d", bug);
        check_caught(bug, messages[bug]);
    }
}

TEST(a_bad_knob_is_named) {
    set_up();
    setenv("BRIM_MODEL_RESIDENT", "0", 1);
    CHECK_FAILS(launch_with(NO_BUG), BRIM_ERROR_DRIVER, "BRIM_MODEL_RESIDENT (\"0\") must be");
}

TEST(a_tensor_map_off_the_grid_is_refused) {
    set_up();
    cuda_tensor_view view = {.address = buffer.handle,
                             .sizes = {12, 2, 1},
                             .stride_bytes = {24, 0},
                             .box = {8, 1, 1},
                             .element_bytes = 2};
    CHECK_FAILS(brim_cuda_encode_tensor_map(&view, &parameters.tiles), BRIM_ERROR_DRIVER,
                "stride 1 (24) must be a multiple of 16");
}
