#include "runtime/cuda/occupancy.h"

/* How the hardware hands out its resources, from sm_80 on. */
enum {
    WARP_THREADS = 32,
    MAX_THREAD_REGISTERS = 255,
    WARP_REGISTER_GRANULE = 256,
    REGISTER_FILES = 4, /* in a unit; all the registers of a warp lie in one */
    SHARED_GRANULE_BYTES = 128,
};

static int32_t granules(int32_t amount, int32_t granule) {
    return (amount + granule - 1) / granule;
}

/* Lowers `groups` to the number that can each have `need` out of `supply`. */
static int32_t limit_by(int32_t groups, int32_t supply, int32_t need) {
    return need > 0 && supply / need < groups ? supply / need : groups;
}

int32_t brim_occupancy_groups(const cuda_limits *limits, int32_t threads, int32_t registers,
                              int32_t shared_bytes) {
    if (threads < 1 || threads > limits->threads_per_group || registers > MAX_THREAD_REGISTERS ||
        shared_bytes > limits->shared_bytes_per_group)
        return 0;
    const int32_t warps_per_file =
        limit_by(limits->warps_per_unit / REGISTER_FILES,
                 limits->registers_per_unit / REGISTER_FILES / WARP_REGISTER_GRANULE,
                 granules(registers * WARP_THREADS, WARP_REGISTER_GRANULE));
    const int32_t groups = limit_by(limits->groups_per_unit, warps_per_file * REGISTER_FILES,
                                    granules(threads, WARP_THREADS));
    return limit_by(groups, limits->shared_bytes_per_unit / SHARED_GRANULE_BYTES,
                    granules(shared_bytes + limits->reserved_shared_bytes, SHARED_GRANULE_BYTES));
}

int32_t brim_occupancy_clusters(const cuda_limits *limits, int32_t groups_per_unit,
                                int32_t cluster_size) {
    if (cluster_size < 1 || cluster_size > MAX_CLUSTER_SIZE)
        return 0;
    return limits->groups_placed[0][cluster_size] / cluster_size * (groups_per_unit % 2) +
           limits->groups_placed[1][cluster_size] / cluster_size * (groups_per_unit / 2);
}
