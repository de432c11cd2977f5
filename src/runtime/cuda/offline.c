/* "h100": an H100 SXM as its driver describes it. */
#include "runtime/cuda/device.h"

/*
 * A cluster lies within one processing cluster of the chip, and those differ in size, also from
 * card to card. To measure `groups_placed` again, ask brim_cuda_resident_clusters on a card about a
 * kernel that takes all or half the shared memory, and multiply by the size.
 */
static const cuda_limits h100_limits = {
    .threads_per_group = 1024,
    .warps_per_unit = 64,
    .groups_per_unit = 32,
    .registers_per_unit = 65536,
    .shared_bytes_per_group = 232448,
    .shared_bytes_per_unit = 233472,
    .reserved_shared_bytes = 1024,
    .groups_placed = {{0, 132, 132, 117, 120, 110, 102, 105, 120, 81, 70, 77, 84, 91, 98, 105, 112},
                      {0, 264, 264, 237, 248, 235, 234, 224, 240, 207, 210, 176, 192, 182, 196, 210,
                       224}},
};

static cuda_device h100 = {.limits = &h100_limits, .compute_capability = 90};

static brim_status open_h100(int32_t ordinal, brim_device *device) {
    (void)ordinal;
    device->state = &h100;
    device->info = (brim_device_info){
        .model = "NVIDIA H100 80GB HBM3",
        .architecture = "sm_90",
        .compute_units = h100_limits.groups_placed[0][1],
        .max_group_size = h100_limits.threads_per_group,
        .offline = 1,
        .memory_bytes = INT64_C(80) << 30,
        .l2_cache_bytes = INT64_C(50) << 20,
        .local_memory_bytes = h100_limits.shared_bytes_per_group,
    };
    return BRIM_OK;
}

/* It is no entry in the list of back ends, and has neither queues nor memory. */
const runtime_backend brim_offline_h100_runtime = {
    .name = "h100",
    .kind = BRIM_BACKEND_CUDA,
    .open_device = open_h100,
};
