/* Compiles and launches kernels.cl, which describes the tree. */
#include "parallel/glue.h"
#include "partition/values.h"
#include "runtime/opencl/kernel.h"
#include "runtime/policy.h"

#include <stdio.h>
#include <stdlib.h>

extern const char brim_parallel_opencl_text[];

enum {
    /* A tile's leaves fill at most half of the local memory that every device has. */
    LOCAL_BYTES = 16384,
    MAX_LEAF_BITS = 10,
    RUN = 16,
    COUNTER_BYTES = 16, /* start the workspace, and keep the values after them aligned */
    MAX_LEVELS = 8,     /* over 2^50 elements, in tiles of at least 256 */
    LEVEL_ARGUMENTS = 5,
    MAX_GROUPS = 1 << 20,
};

/* A kernel, with the group sizes that its own query and its tile allow. */
typedef struct stage {
    brim_kernel *kernel;
    int32_t max_group_size;
    int32_t recommended_group_size;
} stage;

typedef struct opencl_plan {
    stage main;
    stage totals; /* of a scan's tiles */
    int32_t leaf_bits;
    bool one_pass;
} opencl_plan;

static int64_t tile_length(const brim_parallel_plan *plan) {
    return (int64_t)RUN << ((const opencl_plan *)plan->state)->leaf_bits;
}

/* Whether atomics can acquire and release across groups. Only OpenCL 3 answers this query. */
static bool orders_device_wide(const opencl_device *device) {
    const uint32_t atomic_memory_capabilities = 0x1063;
    const uint64_t acquire_release_on_device = 1 << 1 | 1 << 5;
    uint64_t has = 0;
    brim_opencl.clGetDeviceInfo(device->id, atomic_memory_capabilities, sizeof has, &has, NULL);
    return device->has_int64_atomics && (~has & acquire_release_on_device) == 0;
}

static brim_status check_device(const brim_parallel_plan *plan) {
    const opencl_device *device = opencl_device_of(plan->device);
    for (const parallel_term *term = plan->terms; term < plan->terms + plan->term_count; term++) {
        const bool wide_atomic = plan->strategy == BRIM_STRATEGY_ATOMIC && term->value_bytes == 8;
        const char *missing = term->type == BRIM_TYPE_FP64 && !device->has_fp64 ? "fp64"
                              : wide_atomic && !device->has_int64_atomics       ? "64-bit atomics"
                                                                                : NULL;
        if (missing)
            return BRIM_FAIL(BRIM_ERROR_UNSUPPORTED, "%s: the device (%s) must have %s",
                             parallel_verb(plan), plan->device->info.name, missing);
    }
    return BRIM_OK;
}

static brim_status find_sizes(const brim_parallel_plan *plan, stage *s) {
    brim_kernel_limits limits;
    BRIM_TRY(brim_kernel_limits_of(s->kernel, 0, &limits));
    if (limits.max_group_size == 0)
        return BRIM_FAIL(BRIM_ERROR_UNSUPPORTED, "%s: the kernel cannot run on %s: %s",
                         parallel_verb(plan), plan->device->info.name, limits.reason);
    int64_t most = partition_min(limits.max_group_size, limits.max_group_extent[0]);
    if (plan->pattern != BRIM_PATTERN_FOR) /* an item needs a leaf in local memory */
        most = partition_min(most, tile_length(plan) / RUN);
    s->max_group_size = (int32_t)most;
    /* A CPU runs a group's items in turn between barriers. One item's own loops are faster. */
    const bool alone = plan->pattern != BRIM_PATTERN_FOR && opencl_device_of(plan->device)->is_cpu;
    s->recommended_group_size =
        alone ? 1 : (int32_t)partition_min(most, limits.recommended_group_size);
    return BRIM_OK;
}

static brim_status compile(const brim_parallel_plan *plan, const brim_parallel_problem *problem,
                           opencl_plan *state) {
    char shape[160];
    snprintf(shape, sizeof shape, "-DBRIM_LEAF_BITS=%d -DBRIM_RUN=%d -DBRIM_COUNTER_BYTES=%d -w%s",
             state->leaf_bits, RUN, COUNTER_BYTES,
             state->one_pass ? " -DBRIM_ONE_PASS -cl-std=CL3.0" : "");
    char *text = NULL;
    BRIM_TRY(brim_parallel_write_text(plan, problem, brim_parallel_opencl_text, &text));
    const brim_kernel_source source = {.struct_size = sizeof source,
                                       .text = text,
                                       .entry = parallel_is_scan(plan) ? "brim_scan_tiles"
                                                : plan->pattern == BRIM_PATTERN_FOR
                                                    ? "brim_for"
                                                    : "brim_reduce_tiles",
                                       .options = (const char *const[]){shape, NULL},
                                       .file_name = plan->name};
    const brim_status status = brim_kernel_compile(plan->device, &source, &state->main.kernel);
    free(text);
    return status;
}

static brim_status prepare(brim_parallel_plan *plan, const brim_parallel_problem *problem) {
    BRIM_TRY(check_device(plan));
    opencl_plan *state = plan->state = calloc(1, sizeof *state);
    if (!state)
        return BRIM_FAIL(BRIM_ERROR_OUT_OF_MEMORY, "parallel: no host memory for a plan");
    const opencl_device *device = opencl_device_of(plan->device);
    state->leaf_bits = MAX_LEAF_BITS;
    while (plan->value_bytes << state->leaf_bits > LOCAL_BYTES)
        state->leaf_bits--;
    state->one_pass = plan->pattern == BRIM_PATTERN_REDUCE &&
                      plan->strategy == BRIM_STRATEGY_ONE_PASS && orders_device_wide(device);

    BRIM_TRY(compile(plan, problem, state));
    BRIM_TRY(find_sizes(plan, &state->main));
    if (parallel_is_scan(plan)) {
        BRIM_TRY(brim_opencl_kernel_sibling(state->main.kernel, "brim_reduce_tiles",
                                            &state->totals.kernel));
        BRIM_TRY(find_sizes(plan, &state->totals));
    }
    plan->max_group_size = state->main.max_group_size;
    plan->recommended_group_size = state->main.recommended_group_size;
    plan->on_processor = device->is_cpu;
    return BRIM_OK;
}

static void release(brim_parallel_plan *plan) {
    opencl_plan *state = plan->state;
    if (state) {
        brim_kernel_destroy(state->main.kernel);
        brim_kernel_destroy(state->totals.kernel);
    }
    free(state);
}

/* As the kernels take one. */
typedef struct level {
    int64_t from;
    int64_t to;
    int64_t count;
} level;

/* Fills them from the input up to the first that is one tile, and gives that one's index. */
static int32_t list_levels(const brim_parallel_plan *plan, int64_t count,
                           level levels[MAX_LEVELS]) {
    int32_t top = 0;
    levels[0] = (level){-1, 0, count};
    if (plan->pattern == BRIM_PATTERN_FOR || plan->strategy == BRIM_STRATEGY_ATOMIC)
        return 0;
    for (; levels[top].count > tile_length(plan); top++) {
        const int64_t tiles = partition_divide_up(levels[top].count, tile_length(plan));
        levels[top + 1] = (level){levels[top].to, levels[top].to + tiles, tiles};
    }
    return top;
}

static int64_t workspace_bytes(const brim_parallel_plan *plan, int64_t count) {
    level levels[MAX_LEVELS];
    const int32_t top = list_levels(plan, count, levels);
    return top > 0 ? COUNTER_BYTES + levels[top].to * plan->value_bytes : 0;
}

typedef struct submission {
    const brim_parallel_plan *plan;
    brim_queue *queue;
    const parallel_run *run;
    int32_t kernels; /* launched so far */
} submission;

/* OpenCL keeps to an occupancy only through the grid, and few groups contend less for a word. */
static brim_status limit_groups(const submission *s, const stage *kernel, brim_grid *grid) {
    const bool contends = ((const opencl_plan *)s->plan->state)->one_pass ||
                          s->plan->strategy == BRIM_STRATEGY_ATOMIC;
    grid->groups[0] = partition_min(grid->groups[0], MAX_GROUPS);
    if (s->run->percent == MAXIMUM_PERCENT && !contends)
        return BRIM_OK;
    brim_residency residency;
    BRIM_TRY(brim_grid_complete(parallel_verb(s->plan), grid));
    BRIM_TRY(brim_kernel_residency_of(kernel->kernel, s->queue, grid, s->run->percent, &residency));
    if (residency.groups_on_device > 0) /* otherwise the launch says why */
        grid->groups[0] = partition_min(grid->groups[0], residency.groups_on_device);
    return BRIM_OK;
}

static brim_status launch(submission *s, const stage *kernel, const level *over,
                          brim_launch_report *report) {
    const bool is_for = s->plan->pattern == BRIM_PATTERN_FOR;
    const int64_t size = s->run->group_size
                             ? partition_min(s->run->group_size, kernel->max_group_size)
                             : kernel->recommended_group_size;
    const int64_t groups = partition_divide_up(over->count, is_for ? size : tile_length(s->plan));
    brim_grid grid = {.groups = {groups > 0 ? groups : 1}, .group_size = {(int32_t)size}};
    BRIM_TRY(limit_groups(s, kernel, &grid));

    brim_argument arguments[LEVEL_ARGUMENTS + GLUE_MAX_ARGUMENTS];
    brim_argument *next = arguments;
    if (!is_for) {
        next = brim_parallel_add_buffer(s->plan, &s->run->workspace, next);
        *next++ = glue_number(&over->from);
        *next++ = glue_number(&over->to);
        *next++ = glue_number(&over->count);
    }
    next += brim_parallel_list_arguments(s->plan, s->run, next);
    s->kernels++;
    return brim_kernel_submit(kernel->kernel, s->queue, &grid, arguments,
                              (int32_t)(next - arguments), s->run->percent, report);
}

static brim_status submit(const brim_parallel_plan *plan, brim_queue *queue,
                          const parallel_run *run, brim_launch_report *report) {
    const opencl_plan *state = plan->state;
    submission s = {plan, queue, run, 0};
    level levels[MAX_LEVELS];
    const int32_t top = list_levels(plan, run->count, levels);
    if (parallel_is_scan(plan)) {
        for (int32_t i = 0; i < top; i++)
            BRIM_TRY(launch(&s, &state->totals, &levels[i], NULL));
        for (int32_t i = top; i >= 0; i--)
            BRIM_TRY(launch(&s, &state->main, &levels[i], i == 0 ? report : NULL));
    } else {
        if (plan->strategy == BRIM_STRATEGY_ATOMIC && run->count > 0) /* start the outputs */
            BRIM_TRY(launch(&s, &state->main, &(level){0}, NULL));
        for (int32_t i = 0; i <= (state->one_pass ? 0 : top); i++)
            BRIM_TRY(launch(&s, &state->main, &levels[i], i == 0 ? report : NULL));
    }
    if (report)
        report->kernels = s.kernels;
    return BRIM_OK;
}

const parallel_backend brim_opencl_parallel = {
    .prepare = prepare,
    .release = release,
    .workspace_bytes = workspace_bytes,
    .run = submit,
};
