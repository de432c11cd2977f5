/* Launch queries. The limits are the driver's; OpenCL tells nothing of residency, so that is an
 * estimate. */
#include "runtime/opencl/kernel.h"

/* What a compute unit of most GPUs of the last ten years holds. */
enum {
    GPU_UNIT_ITEMS = 2048,
    GPU_UNIT_GROUPS = 16,
    GPU_GROUP_SIZE = 256,
    GPU_MAX_GROUPS_ACROSS = 65535, /* in the second and third dimensions, on NVIDIA's */
};

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t required_items(const opencl_kernel *state) {
    const size_t *size = state->required_group_size;
    return (int64_t)(size[0] * size[1] * size[2]);
}

brim_status brim_opencl_limits(const brim_kernel *kernel, int64_t local_memory_bytes,
                               brim_kernel_limits *limits) {
    (void)local_memory_bytes;
    const opencl_device *device = opencl_device_of(kernel->device);
    const opencl_kernel *state = kernel->state;
    const int64_t required = required_items(state);
    const int64_t room = kernel->device->info.local_memory_bytes - kernel->info.local_memory_bytes;
    limits->max_local_memory_bytes = room > 0 ? room : 0;
    limits->sub_group_size = state->sub_group_size;
    limits->max_group_size = required ? (int32_t)required : state->max_group_size;
    limits->recommended_group_size = required || device->is_cpu ? 0 : GPU_GROUP_SIZE;
    for (int axis = 0; axis < 3; axis++) {
        const size_t extent =
            required ? state->required_group_size[axis] : device->max_group_extent[axis];
        limits->max_group_extent[axis] = extent < INT32_MAX ? (int32_t)extent : INT32_MAX;
        limits->max_groups[axis] = axis == 0 || device->is_cpu ? INT32_MAX : GPU_MAX_GROUPS_ACROSS;
    }
    if (room < 0)
        limits->reason = "the kernel's own local memory is more than a group may have";
    else if (required > kernel->device->info.max_group_size)
        limits->reason = "the kernel requires a larger group than the device allows";
    return BRIM_OK;
}

static void lower(brim_residency *residency, int64_t groups, brim_resource resource) {
    if (groups < residency->groups_per_unit) {
        residency->groups_per_unit = groups > 1 ? (int32_t)groups : 1;
        residency->limited_by = resource;
    }
}

static void estimate_for_gpu(const brim_kernel *kernel, const brim_grid *grid, int32_t percent,
                             brim_residency *residency) {
    const int64_t sub_group = ((const opencl_kernel *)kernel->state)->sub_group_size;
    const int64_t items = (brim_grid_group_size(grid) + sub_group - 1) / sub_group * sub_group;
    const int64_t local_bytes = kernel->info.local_memory_bytes + grid->local_memory_bytes;
    residency->groups_per_unit = GPU_UNIT_GROUPS;
    lower(residency, GPU_UNIT_ITEMS / items, BRIM_RESOURCE_THREADS);
    if (local_bytes > 0)
        lower(residency, kernel->device->info.local_memory_bytes / local_bytes,
              BRIM_RESOURCE_LOCAL_MEMORY);
    if (residency->groups_per_unit > 1)
        lower(residency, (int64_t)GPU_UNIT_ITEMS * percent / (100 * items), BRIM_RESOURCE_POLICY);
    residency->occupancy =
        (double)least(residency->groups_per_unit * items, GPU_UNIT_ITEMS) / GPU_UNIT_ITEMS;
}

brim_status brim_opencl_residency(const brim_kernel *kernel, const brim_queue *queue,
                                  const brim_grid *grid, int32_t percent,
                                  brim_residency *residency) {
    const int64_t required = required_items(kernel->state);
    if (required && brim_grid_group_size(grid) != required) {
        residency->reason = "the group is not of the size that the kernel requires";
        residency->limited_by = BRIM_RESOURCE_THREADS;
        return BRIM_OK;
    }
    /* A CPU's unit is a thread, which one group of any size keeps busy. */
    residency->groups_per_unit = 1;
    residency->occupancy = 1;
    residency->limited_by = BRIM_RESOURCE_GROUPS;
    if (!opencl_device_of(kernel->device)->is_cpu)
        estimate_for_gpu(kernel, grid, percent, residency);
    residency->groups_on_device =
        (int64_t)residency->groups_per_unit *
        (queue ? queue->compute_units : kernel->device->info.compute_units);
    residency->estimated = true;
    return BRIM_OK;
}
