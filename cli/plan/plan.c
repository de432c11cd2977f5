/* brim plan: asks the planner, or with a tile and a worker count, the partitioner alone. */
#include "commands.h"
#include "input/inputs.h"
#include "outputs.h"
#include "plan/planning.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    USUAL_TOP = 6
};

static int64_t divide_up(int64_t value, int64_t divisor) {
    return (value + divisor - 1) / divisor;
}

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t or_else(int64_t value, int64_t fallback) {
    return value ? value : fallback;
}

brim_gemm_region brim_locate_tile(const planning *result, int64_t tile) {
    brim_gemm_region region = {.struct_size = sizeof region};
    if (result->plan) {
        brim_require(brim_gemm_plan_locate_tile(result->plan, tile, &region));
        return region;
    }
    int64_t tile_rows = divide_up(result->shape.m, result->tile_m);
    int64_t tile_columns = divide_up(result->shape.n, result->tile_n);
    region.batch = tile / tile_rows / tile_columns;
    region.row = tile % tile_rows * result->tile_m;
    region.column = tile / tile_rows % tile_columns * result->tile_n;
    region.rows = least(result->tile_m, result->shape.m - region.row);
    region.columns = least(result->tile_n, result->shape.n - region.column);
    return region;
}

/* A tile with its depth and a worker count describe a partition. They force a plan instead if a
 * kernel is named, or a device that has the tile. */
static bool has_kernel_in_mind(options *given, cli_shape *shape) {
    const brim_gemm_preference *wanted = &given->preference;
    if (!wanted->tile_k || !wanted->workers || wanted->kernel)
        return true;
    if (!given->device)
        return false;
    brim_device_info info;
    brim_device *device = brim_open_device(given, &info);
    brim_shape_set_product(shape, &given->product);
    brim_gemm_preference tile_only = {.struct_size = sizeof tile_only,
                                      .workspace_limit_bytes = BRIM_WORKSPACE_UNLIMITED,
                                      .tile_m = wanted->tile_m,
                                      .tile_n = wanted->tile_n,
                                      .tile_k = wanted->tile_k};
    brim_gemm_solution solution;
    return brim_first_solution(device, shape, &tile_only, &solution) != BRIM_ERROR_NO_SOLUTION;
}

static void partition_alone(planning *result) {
    const options *given = result->given;
    const brim_gemm_preference *wanted = &given->preference;
    if (wanted->fixup || wanted->compute_units || wanted->grid_multiplier ||
        given->product.invariant)
        brim_refuse("--fixup, --compute-units, --grid-multiplier and --invariant need a kernel, "
                    "but --tile with --workers has none in mind; add --kernel");
    brim_require(brim_settings_check());
    result->tile_m = wanted->tile_m * or_else(wanted->cluster_m, 1);
    result->tile_n = wanted->tile_n * or_else(wanted->cluster_n, 1);
    result->tile_k = wanted->tile_k;

    brim_partition *partition = &result->partition;
    if (__builtin_mul_overflow(divide_up(result->shape.m, result->tile_m) *
                                   divide_up(result->shape.n, result->tile_n),
                               result->shape.product.batch, &partition->tiles))
        brim_refuse("%s has too many tiles to count", brim_shape_text(&result->shape).text);
    partition->iterations = divide_up(result->shape.k, result->tile_k);
    partition->workers = wanted->workers;
    partition->launch = (brim_launch_style)or_else(wanted->launch, BRIM_LAUNCH_STATIC);
    partition->schedule = (brim_schedule)or_else(wanted->schedule, BRIM_SCHEDULE_TWO_TILE);
    const char *opt_in = brim_setting_value("BRIM_STREAMK_DATA_PARALLEL");
    if (wanted->data_parallel || (opt_in && strcmp(opt_in, "1") == 0))
        partition->schedule = BRIM_SCHEDULE_DATA_PARALLEL;

    bool tail = partition->schedule == BRIM_SCHEDULE_SPLIT_TAIL;
    partition->split_tiles = tail ? partition->tiles % partition->workers : 0;
    if (tail || partition->schedule == BRIM_SCHEDULE_SPLIT_K) {
        int64_t filling = partition->workers / or_else(partition->split_tiles, partition->tiles);
        partition->splits =
            least(or_else(wanted->splits, filling > 2 ? filling : 2), partition->iterations);
    }
}

static void count_rejection(const brim_gemm_solution *candidate, const char *reason,
                            void *user_data) {
    planning *result = user_data;
    int index = 0;
    while (index < result->rejection_count && strcmp(result->rejections[index].reason, reason) != 0)
        index++;
    if (index == result->rejection_count) {
        result->rejections =
            brim_resize(result->rejections, (size_t)++result->rejection_count, sizeof(rejection));
        result->rejections[index] = (rejection){brim_format("%s", reason), 0, *candidate};
    }
    rejection *same = &result->rejections[index];
    same->count++;
    if (candidate->predicted_seconds < same->example.predicted_seconds)
        same->example = *candidate;
}

static void ask_planner(planning *result, options *given) {
    brim_device *device = brim_open_device(given, &result->device);
    brim_shape_set_product(&result->shape, &given->product);
    brim_gemm_problem problem = brim_shape_problem(&result->shape);
    result->solutions = brim_allocate((size_t)given->top, sizeof *result->solutions);
    result->solutions[0].struct_size = sizeof *result->solutions;
    brim_status status =
        brim_gemm_find_solutions(device, &problem, &given->preference, result->solutions,
                                 given->top, &result->solution_count);
    if (status == BRIM_ERROR_NO_SOLUTION)
        result->error = brim_format("%s", brim_last_error());
    else
        brim_require(status);
    brim_require(
        brim_gemm_visit_rejections(device, &problem, &given->preference, count_rejection, result));
    if (result->error)
        return;
    const brim_gemm_solution *choice = &result->solutions[0];
    brim_require(brim_gemm_plan_create(device, &problem, choice, &result->plan));
    brim_require(brim_gemm_plan_get_partition(result->plan, &result->partition));
    result->tile_m = (int64_t)choice->tile_m * choice->cluster_m;
    result->tile_n = (int64_t)choice->tile_n * choice->cluster_n;
    result->tile_k = choice->tile_k;
}

static int keep_segment(const brim_segment *segment, void *user_data) {
    planning *result = user_data;
    result->segments[result->segment_count++] = *segment;
    return result->segment_count > MAX_LISTED_SEGMENTS;
}

static void list_segments(planning *result) {
    brim_require(brim_partition_summarize(&result->partition, &result->summary));
    result->segments = brim_allocate(MAX_LISTED_SEGMENTS + 1, sizeof *result->segments);
    brim_require(brim_partition_visit(&result->partition, keep_segment, result));
    if (result->segment_count > MAX_LISTED_SEGMENTS) {
        free(result->segments);
        result->segments = NULL;
    }
}

static void draw(const planning *result, const char *path) {
    if (result->segment_count > MAX_DRAWN_SEGMENTS)
        brim_refuse("--svg draws at most %d segments, and this plan's %" PRId64 " tiles have more",
                    MAX_DRAWN_SEGMENTS, result->partition.tiles);
    FILE *file = brim_create_file(path);
    brim_draw_planning(file, result);
    brim_close_file(file, path);
}

int brim_command_plan(options *given) {
    brim_check_outputs(given, NULL);
    bool reports = given->csv || given->csv_file || given->html;
    if (brim_names_files(given) || (given->argument_count && reports))
        return brim_plan_files(given);
    given->top = given->top ? given->top : USUAL_TOP;
    planning result = {.given = given,
                       .shape = brim_shape_from_arguments(given),
                       .partition.struct_size = sizeof result.partition,
                       .summary.struct_size = sizeof result.summary};
    if (has_kernel_in_mind(given, &result.shape))
        ask_planner(&result, given);
    else
        partition_alone(&result);
    if (!result.error)
        list_segments(&result);
    if (!result.error && given->svg)
        draw(&result, given->svg);
    if (brim_writes_json(given))
        brim_write_planning_json(&result);
    if (brim_prints_text(given))
        brim_print_planning(&result);
    if (result.error)
        brim_die("%s", result.error);

    brim_gemm_plan_destroy(result.plan);
    for (int index = 0; index < result.rejection_count; index++)
        free(result.rejections[index].reason);
    free(result.rejections);
    free(result.solutions);
    free(result.segments);
    return EXIT_SUCCESS;
}
