/* Kernels on the CPU: a callback for each group, and one group at a time on each thread. */
#include "runtime/kernel.h"

#include "base/error.h"
#include "runtime/cpu/machine.h"
#include "runtime/cpu/together.h"

#include <stdlib.h>

enum {
    /* Enough work-items that a group's call costs little beside even the lightest of them. */
    RECOMMENDED_GROUP_SIZE = 4096,
    MAX_LOCAL_MEMORY_BYTES = 1 << 30,
    /* Threads claim runs of groups: few enough to be cheap, and enough to even out the load. */
    RUNS_PER_THREAD = 32,
};

typedef struct cpu_kernel {
    brim_kernel_callback callback;
} cpu_kernel;

brim_status brim_kernel_from_callback(brim_device *device, const char *name,
                                      brim_kernel_callback callback, brim_kernel **kernel) {
    BRIM_TRY(brim_kernel_clear_result(kernel));
    if (!device || !name || !callback)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "kernel: the %s must not be NULL",
                         !device ? "device" : (!name ? "name" : "callback"));
    if (device->backend != &brim_cpu_runtime)
        return BRIM_FAIL(BRIM_ERROR_UNSUPPORTED,
                         "kernel: the device (%s) must be the CPU, to run a callback",
                         device->info.name);
    cpu_kernel *state = malloc(sizeof *state);
    if (!state)
        return BRIM_FAIL(BRIM_ERROR_OUT_OF_MEMORY, "kernel: out of host memory");
    state->callback = callback;
    return brim_kernel_adopt(&(brim_kernel){.device = device, .state = state}, name, kernel);
}

static void destroy(brim_kernel *kernel) {
    free(kernel->state);
}

static brim_status get_limits(const brim_kernel *kernel, int64_t local_memory_bytes,
                              brim_kernel_limits *limits) {
    (void)local_memory_bytes;
    limits->max_group_size = kernel->device->info.max_group_size;
    for (int axis = 0; axis < 3; axis++) {
        limits->max_groups[axis] = INT64_MAX;
        limits->max_group_extent[axis] = limits->max_group_size;
    }
    limits->max_local_memory_bytes = MAX_LOCAL_MEMORY_BYTES;
    limits->recommended_group_size = RECOMMENDED_GROUP_SIZE;
    limits->sub_group_size = 1;
    return BRIM_OK;
}

static brim_status get_residency(const brim_kernel *kernel, const brim_queue *queue,
                                 const brim_grid *grid, int32_t percent,
                                 brim_residency *residency) {
    (void)grid;
    (void)percent; /* it cannot ask for less than one group a unit */
    const int32_t threads = queue ? queue->compute_units : kernel->device->info.compute_units;
    residency->occupancy = 1;
    residency->groups_per_unit = 1;
    residency->groups_on_device = threads;
    /* An executor may make its calls in turn, and Brim starts no thread for such a queue. */
    residency->cooperative_groups = queue && queue->executor.run ? 1 : threads;
    residency->limited_by = BRIM_RESOURCE_GROUPS;
    return BRIM_OK;
}

typedef struct cpu_launch {
    brim_kernel_callback callback;
    const brim_grid *grid;
    void *const *arguments;
    int64_t groups;
    int64_t run_groups;
} cpu_launch;

static void run_groups(void *context, int64_t run, void *scratch) {
    const cpu_launch *launch = context;
    const brim_grid *grid = launch->grid;
    const int64_t first = run * launch->run_groups;
    const int64_t left = launch->groups - first;
    int64_t place[3] = {first % grid->groups[0], first / grid->groups[0] % grid->groups[1],
                        first / grid->groups[0] / grid->groups[1]};
    brim_group_range range = {.struct_size = sizeof range,
                              .local_memory = grid->local_memory_bytes ? scratch : NULL};
    for (int64_t count = left < launch->run_groups ? left : launch->run_groups; count > 0;
         count--) {
        for (int axis = 0; axis < 3; axis++) {
            range.group[axis] = place[axis];
            range.begin[axis] = place[axis] * grid->group_size[axis];
            range.end[axis] = range.begin[axis] + grid->group_size[axis];
        }
        launch->callback(&range, launch->arguments);
        for (int axis = 0; axis < 3 && ++place[axis] == grid->groups[axis]; axis++)
            place[axis] = 0;
    }
}

static brim_status launch_groups(const brim_kernel *kernel, brim_queue *queue,
                                 const brim_grid *grid, const brim_argument *arguments,
                                 int32_t argument_count, int32_t percent,
                                 brim_launch_report *report) {
    (void)percent;
    void *addresses[MAX_KERNEL_ARGUMENTS];
    for (int32_t i = 0; i < argument_count; i++)
        addresses[i] = arguments[i].kind == BRIM_ARGUMENT_BUFFER
                           ? buffer_address(arguments[i].buffer)
                           : (void *)arguments[i].value;
    const int64_t groups = brim_grid_groups(grid);
    cpu_launch launch = {.callback = ((const cpu_kernel *)kernel->state)->callback,
                         .grid = grid,
                         .arguments = addresses,
                         .groups = groups,
                         .run_groups =
                             (groups - 1) / ((int64_t)RUNS_PER_THREAD * queue->compute_units) + 1};
    const cpu_job job = {.task = run_groups,
                         .context = &launch,
                         .count = (groups - 1) / launch.run_groups + 1,
                         .threads = CPU_MAX_THREADS,
                         .scratch_bytes = grid->local_memory_bytes};
    if (report) {
        report->occupancy = 1;
        report->groups_per_unit = 1;
    }
    return grid->cooperative ? brim_cpu_run_together(&job) : brim_cpu_pool_run(queue, &job);
}

const kernel_backend brim_cpu_kernels = {
    .destroy = destroy,
    .limits = get_limits,
    .residency = get_residency,
    .launch = launch_groups,
};
