/* Launch queries: the promises that they keep on every back end. */
#include "base/error.h"
#include "base/names.h"
#include "base/sized.h"
#include "runtime/kernel.h"
#include "runtime/policy.h"

#include <inttypes.h>

static const name_table resources =
    NAME_TABLE("resource", [BRIM_RESOURCE_UNKNOWN] = "unknown", [BRIM_RESOURCE_THREADS] = "threads",
               [BRIM_RESOURCE_GROUPS] = "groups", [BRIM_RESOURCE_REGISTERS] = "registers",
               [BRIM_RESOURCE_LOCAL_MEMORY] = "local memory", [BRIM_RESOURCE_BARRIERS] = "barriers",
               [BRIM_RESOURCE_CLUSTERS] = "clusters", [BRIM_RESOURCE_POLICY] = "policy");

static const char too_much_local_memory[] =
    "the kernel's own and the dynamic local memory are more than a group may have";

const char *brim_resource_name(brim_resource resource) {
    return brim_name_of(&resources, resource);
}

static int64_t up_to(int64_t value, int64_t maximum) {
    return value > 0 && value < maximum ? value : maximum;
}

brim_status brim_kernel_limits_of(const brim_kernel *kernel, int64_t local_memory_bytes,
                                  brim_kernel_limits *limits) {
    *limits = (brim_kernel_limits){.struct_size = sizeof *limits};
    BRIM_TRY(kernel->device->backend->kernels->limits(kernel, local_memory_bytes, limits));
    if (!limits->reason && local_memory_bytes > limits->max_local_memory_bytes)
        limits->reason = too_much_local_memory;
    if (limits->reason)
        limits->max_group_size = 0;
    for (int axis = 0; axis < 3; axis++)
        limits->max_group_extent[axis] =
            (int32_t)up_to(limits->max_group_extent[axis], limits->max_group_size);
    limits->recommended_group_size =
        (int32_t)up_to(limits->recommended_group_size, limits->max_group_extent[0]);
    return BRIM_OK;
}

const char *brim_kernel_obstacle(const brim_kernel *kernel, const brim_kernel_limits *limits,
                                 const brim_grid *grid, brim_resource *resource) {
    const int64_t group_size = brim_grid_group_size(grid);
    if (limits->reason) {
        *resource = grid->local_memory_bytes > limits->max_local_memory_bytes
                        ? BRIM_RESOURCE_LOCAL_MEMORY
                        : kernel->group_size_limited_by;
        return limits->reason;
    }
    *resource = BRIM_RESOURCE_THREADS;
    if (group_size > kernel->device->info.max_group_size)
        return "the group is larger than the device allows";
    if (group_size > limits->max_group_size) {
        *resource = kernel->group_size_limited_by;
        return *resource == BRIM_RESOURCE_REGISTERS
                   ? "the group needs more registers than a compute unit has"
                   : "the group is larger than this kernel allows";
    }
    for (int axis = 0; axis < 3; axis++) {
        if (grid->group_size[axis] > limits->max_group_extent[axis])
            return "the group is longer in one dimension than the device allows";
    }
    *resource = BRIM_RESOURCE_UNKNOWN;
    return NULL;
}

static void answer_for_no_clusters(const brim_grid *grid, brim_residency *residency) {
    residency->max_cluster_size = 1;
    residency->clusters_on_device = residency->groups_on_device;
    if (brim_grid_cluster_size(grid) > 1) {
        residency->reason = "the device has no clusters";
        residency->limited_by = BRIM_RESOURCE_CLUSTERS;
    }
}

brim_status brim_kernel_residency_of(const brim_kernel *kernel, const brim_queue *queue,
                                     const brim_grid *grid, int32_t percent,
                                     brim_residency *residency) {
    brim_grid whole = *grid;
    brim_kernel_limits limits;
    brim_residency found = {.struct_size = sizeof found};
    BRIM_TRY(brim_grid_complete("residency", &whole));
    BRIM_TRY(brim_kernel_limits_of(kernel, whole.local_memory_bytes, &limits));
    found.reason = brim_kernel_obstacle(kernel, &limits, &whole, &found.limited_by);
    if (!found.reason)
        BRIM_TRY(
            kernel->device->backend->kernels->residency(kernel, queue, &whole, percent, &found));
    if (!found.reason && found.max_cluster_size == 0)
        answer_for_no_clusters(&whole, &found);
    if (!found.reason && whole.cooperative && found.cooperative_groups == 0)
        found.reason = "the device has no cooperative launches";
    found.recommended_groups = up_to(found.recommended_groups, found.groups_on_device);
    *residency = !found.reason ? found
                               : (brim_residency){.struct_size = sizeof found,
                                                  .reason = found.reason,
                                                  .limited_by = found.limited_by};
    return BRIM_OK;
}

brim_status brim_kernel_get_limits(const brim_kernel *kernel, const brim_queue *queue,
                                   int64_t local_memory_bytes, brim_kernel_limits *limits) {
    BRIM_TRY(brim_kernel_check_queue("limits", kernel, queue));
    if (local_memory_bytes < 0)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "limits: local_memory_bytes (%" PRId64 ") must not be negative",
                         local_memory_bytes);
    brim_kernel_limits own;
    BRIM_TRY(brim_kernel_limits_of(kernel, local_memory_bytes, &own));
    return brim_sized_write("limits", limits, BRIM_SIZE_THROUGH(brim_kernel_limits, sub_group_size),
                            &own, sizeof own);
}

brim_status brim_kernel_get_residency(const brim_kernel *kernel, const brim_queue *queue,
                                      const brim_grid *grid, const brim_launch_policy *policy,
                                      brim_residency *residency) {
    brim_grid own_grid;
    brim_launch_policy own_policy;
    brim_residency own;
    BRIM_TRY(brim_kernel_check_queue("residency", kernel, queue));
    BRIM_TRY(brim_grid_read("residency", grid, &own_grid));
    BRIM_TRY(brim_policy_read("residency", policy, &own_policy));
    BRIM_TRY(brim_kernel_residency_of(kernel, queue, &own_grid, policy_percent(&own_policy), &own));
    return brim_sized_write("residency", residency, BRIM_SIZE_THROUGH(brim_residency, estimated),
                            &own, sizeof own);
}
