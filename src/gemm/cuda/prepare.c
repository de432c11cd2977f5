/* Works out, once for a plan, everything about its launches that does not depend on the operands.
 */
#include "base/error.h"
#include "gemm/cuda/launch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SAME(a, b) ((int)(a) == (int)(b))
_Static_assert(SAME(ELEMENT_FP16, BRIM_TYPE_FP16) && SAME(ELEMENT_BF16, BRIM_TYPE_BF16) &&
                   SAME(ELEMENT_FP32, BRIM_TYPE_FP32) && SAME(FIXUP_NONE, BRIM_FIXUP_NONE) &&
                   SAME(FIXUP_CLUSTER, BRIM_FIXUP_CLUSTER) &&
                   SAME(ACTIVATION_GELU_TANH, BRIM_ACTIVATION_GELU_TANH),
               "the kernels' constants are the API's");
_Static_assert(GEMM_COUNTER_BYTES == 32, "the kernels space their counters so");

enum {
    /* How much of the inputs a launch draws into L2 while the kernel before it ends. */
    PREFETCH_BYTES = 1 << 20,
    MAX_REDUCE_WAY_BITS = 4,
    /* So that offsets within a tile fit 32 bits. */
    MAX_WHOLE_RUN_STRIDE = 1 << 22,
};

static uint32_t floor_log2(int64_t value) {
    return 63 - (uint32_t)__builtin_clzll((uint64_t)value);
}

static strided_matrix describe_matrix(const brim_matrix_layout *layout,
                                      const brim_gemm_problem *problem, bool swapped) {
    const int64_t bytes = brim_type_bytes(layout->type);
    const int64_t row_bytes = problem->m > 1 ? layout->row_stride * bytes : 0;
    const int64_t column_bytes = problem->n > 1 ? layout->column_stride * bytes : 0;
    return (strided_matrix){.row_bytes = swapped ? column_bytes : row_bytes,
                            .column_bytes = swapped ? row_bytes : column_bytes,
                            .batch_bytes =
                                problem->batch_count > 1 ? layout->batch_stride * bytes : 0,
                            .type = (int32_t)layout->type,
                            .scale = 1};
}

static cuda_tensor_view describe_view(const matrix_lines *lines, int64_t batch_count,
                                      int32_t box_length, int32_t box_lines) {
    /* TMA wants a legal stride even for an axis of size 1. */
    const uint64_t line_bytes =
        2 * (uint64_t)(lines->lines > 1 ? lines->line_stride : (lines->length + 7) / 8 * 8);
    return (cuda_tensor_view){
        .sizes = {(uint64_t)lines->length, (uint64_t)lines->lines,
                  lines->batch_stride ? (uint64_t)batch_count : 1},
        .stride_bytes = {line_bytes,
                         lines->batch_stride ? 2 * (uint64_t)lines->batch_stride : line_bytes},
        .box = {(uint32_t)box_length, (uint32_t)box_lines, 1},
        .element_bytes = 2,
        .swizzle_bytes = 128,
        /* With 256, lines that do not start on 128 bytes load a tenth slower. */
        .promotion_bytes = 128};
}

static line_source describe_lines(const matrix_lines *lines, int64_t batch_count) {
    const int64_t reaches[3] = {(lines->length - 1) * lines->element_stride,
                                (lines->lines - 1) * lines->line_stride,
                                (batch_count - 1) * lines->batch_stride};
    line_source source = {.span_end = 2,
                          .lines = lines->lines,
                          .length = lines->length,
                          .line_bytes = 2 * lines->line_stride,
                          .element_bytes = 2 * lines->element_stride,
                          .batch_bytes = 2 * lines->batch_stride};
    for (int axis = 0; axis < 3; axis++)
        *(reaches[axis] < 0 ? &source.span_begin : &source.span_end) += 2 * (uint64_t)reaches[axis];
    return source;
}

static pack_job describe_packing(const matrix_lines views[2], int64_t batch_count) {
    return (pack_job){.source = describe_lines(&views[0], batch_count),
                      .line_bytes = 2 * views[1].line_stride,
                      .batch_bytes = 2 * views[1].batch_stride,
                      .pieces = partition_divide_up(views[0].length, PACK_ELEMENTS) *
                                partition_divide_up(views[0].lines, PACK_LINES) *
                                (views[0].batch_stride ? batch_count : 1)};
}

static void prepare_input(const gemm_task *task, const brim_gemm_plan *plan, int32_t side,
                          prepared_plan *prepared) {
    const cuda_task *own = cuda_task_of(task);
    const gemm_candidate *candidate = &plan->candidate;
    const brim_gemm_solution *solution = &candidate->solution;
    const int64_t batch_count = plan->problem.batch_count;
    const int32_t operand = input_on_side(solution, side);
    const matrix_lines *lines = lines_on_side(own, solution, side);
    const bool mn_major = is_mn_major(own, solution, side);
    const int32_t extent = side ? candidate->kernel->tile_n : candidate->kernel->tile_m;
    /* A tile of A is shared along n, and one of B along m. */
    const int32_t sharing_groups = operand ? solution->cluster_m : solution->cluster_n;
    const int64_t band = partition_min(plan->order.band_rows, plan->order.rows);
    const int64_t sharing_tiles =
        operand
            ? band
            : partition_min(plan->order.columns, partition_divide_up(candidate->resident, band));

    gemm_parameters *gemm = &prepared->gemm;
    gemm_input *input = &gemm->inputs[side];
    *input = (gemm_input){.mn_major = mn_major,
                          .by_threads = !lines->fits_tma,
                          .batched = lines->batch_stride != 0,
                          .slice_lines = (mn_major ? TILE_K : extent) / sharing_groups,
                          .size = (int32_t)(mn_major ? lines->length : lines->lines),
                          .prefetch_mask = (1U << floor_log2(sharing_tiles)) - 1};
    for (int32_t group = 0; group < sharing_groups && sharing_groups > 1; group++)
        input->ranks |= 1U << (side ? group : group << gemm->sharing.row_bits);
    input->shifted = input->by_threads && lines->element_stride == 1;
    if (input->shifted && lines->line_stride > 0 && lines->line_stride < MAX_WHOLE_RUN_STRIDE) {
        const uint32_t block_of_lines = (uint32_t)lines->line_stride * LINE_BYTES;
        input->whole_iterations = (uint32_t)((plan->problem.k - 8) / TILE_K);
        input->iteration_bytes = mn_major ? block_of_lines : LINE_BYTES;
        input->block_bytes = mn_major ? LINE_BYTES : block_of_lines;
    }
    gemm->input_lines[side] = describe_lines(lines, batch_count);
    /* Along m or n, the edge is that of each tile if tiles have one, else that of the operand. */
    const int32_t across = extent % 64 && input->size > extent ? extent : (input->size + 7) & ~7;
    const int32_t left_over = mn_major ? across % 64 : input->size % input->slice_lines;
    input->edge = left_over ? left_over : mn_major ? 64 : input->slice_lines;
    if (lines->fits_tma)
        input->maps = (mn_major || input->size > left_over) | (left_over > 0) << 1;
    prepared->inputs[side] =
        (prepared_input){operand,
                         is_packed(solution, operand),
                         {describe_view(lines, batch_count, 64, input->slice_lines),
                          describe_view(lines, batch_count, mn_major ? left_over : 64,
                                        mn_major ? input->slice_lines : left_over)}};
    if (is_packed(solution, operand))
        prepared->pack.jobs[side] = describe_packing(own->inputs[operand], batch_count);
}

static void prepare_output(const gemm_task *task, const gemm_candidate *candidate,
                           prepared_plan *prepared) {
    const brim_gemm_problem *problem = task->problem;
    const matrix_lines *lines = &cuda_task_of(task)->output;
    const bool swapped = candidate->solution.swapped;
    const bool column_major = lines->are_columns != swapped;
    prepared->gemm.output = (gemm_output){
        .rows = swapped ? problem->n : problem->m,
        .columns = swapped ? problem->m : problem->n,
        .d = describe_matrix(&problem->d, problem, swapped),
        .activation = (int32_t)problem->activation,
        .column_major = column_major,
        .quads_aligned = lines->element_stride == 1 &&
                         (lines->length | lines->line_stride | lines->batch_stride) % 4 == 0 &&
                         problem->d.alignment_bytes >= 4 * brim_type_bytes(problem->d.type)};
    prepared->c = describe_matrix(&problem->c, problem, swapped);
    prepared->bias = describe_matrix(&problem->bias, problem, swapped);

    /* The cluster fix-up has a store of its own, and needs no tensor map. */
    prepared->gemm.store =
        candidate->solution.fixup == BRIM_FIXUP_CLUSTER ? STORE_STRIPS : store_path(task);

    const int32_t widths[2] = {candidate->kernel->tile_n >= 64 ? 64 : 0,
                               candidate->kernel->tile_n % 64};
    for (int i = 0; i < 2 && prepared->gemm.store == STORE_BOXES_BY_TMA; i++)
        prepared->d_views[i] =
            describe_view(lines, problem->batch_count, column_major ? 64 : widths[i],
                          column_major ? widths[i] : 64);
    if (!column_major)
        prepared->d_views[1].swizzle_bytes = 0;
}

/* A wave that is square in elements loads the least. The bands are made equal. */
static int64_t choose_band_rows(const gemm_candidate *candidate) {
    const brim_gemm_solution *solution = &candidate->solution;
    const double aspect =
        (double)(solution->tile_n * solution->cluster_n) / (solution->tile_m * solution->cluster_m);
    const double square = sqrt(candidate->resident * aspect);
    const double rows = fmax(square, (double)candidate->resident / (double)candidate->tile_columns);
    const int64_t bands = (int64_t)fmax(1, round((double)candidate->tile_rows / rows));
    return partition_divide_up(candidate->tile_rows, bands);
}

static int32_t choose_prefetch_iterations(const gemm_candidate *candidate,
                                          const gemm_parameters *gemm) {
    const int64_t groups = partition_groups(candidate->partition, gemm->launch);
    if (groups > candidate->resident) /* most groups start when there is nothing to wait for */
        return 0;
    const gemm_input *inputs = gemm->inputs;
    const double iteration_bytes =
        (double)groups * LINE_BYTES *
        ((double)(candidate->kernel->tile_m << gemm->sharing.row_bits) /
             (inputs[0].prefetch_mask + 1) +
         (double)(candidate->kernel->tile_n << gemm->sharing.column_bits) /
             (inputs[1].prefetch_mask + 1));
    return (int32_t)ceil(PREFETCH_BYTES / iteration_bytes);
}

static void prepare_shared_memory(const cuda_task *own, const gemm_candidate *candidate,
                                  prepared_plan *prepared) {
    gemm_parameters *gemm = &prepared->gemm;
    gemm->stage_bytes = (uint32_t)stage_bytes(own, candidate);
    gemm->stages = stages_in_run(own, candidate);
    gemm->staging_over_stages = stages_over_staging(candidate);
    gemm->staging_bytes = (uint32_t)staging_bytes(own, candidate);
    prepared->launch.shared_bytes = (uint32_t)shared_bytes(own, candidate);
}

/*
 * Workers that start with a unit save a round trip to the counter. But a worker that finds no room
 * on a busy device starts only when all is done, so the last quarter have none to hold up.
 */
static void prepare_claiming(const gemm_candidate *candidate, gemm_parameters *gemm) {
    const int64_t workers = partition_groups(candidate->partition, gemm->launch);
    const int64_t preassigned = partition_min(workers, candidate->resident) * 3 / 4;
    gemm->preassigned = (uint32_t)preassigned;
    gemm->claims = (uint32_t)(partition_units(candidate->partition) - preassigned + workers);
}

static void prepare_reduction(const gemm_task *task, const gemm_candidate *candidate,
                              prepared_plan *prepared) {
    const partition p = candidate->partition;
    const gemm_sharing *sharing = &prepared->gemm.sharing;
    const int32_t cells = tile_cells(candidate->kernel);
    const int32_t runs = (cells + REDUCE_QUADS - 1) / REDUCE_QUADS * 128;
    const int64_t tiles = (p.tiles - p.whole_tiles) << sharing->group_bits;
    const int64_t wave = task->budget
                             ? task->budget
                             : (int64_t)REDUCE_GROUPS_PER_UNIT * task->device->info.compute_units;
    /* Several threads share a long sum until the device is full. That changes its order. */
    const int64_t parts = p.iterations / p.share_iterations;
    uint32_t way_bits = 0;
    while (task->problem->invariant_axis == BRIM_AXIS_NONE && way_bits < MAX_REDUCE_WAY_BITS &&
           parts > 4 << way_bits && tiles * runs << (way_bits + 1) <= wave * HELPER_THREADS)
        way_bits++;
    const int64_t pieces = partition_divide_up(runs << way_bits, HELPER_THREADS);
    const int64_t rounds = partition_divide_up(pieces, tiles > wave ? 1 : wave / tiles);
    prepared->reduce =
        (reduce_parameters){.sharing = *sharing,
                            .tile_rows = candidate->kernel->tile_m,
                            .tile_columns = candidate->kernel->tile_n,
                            .tile_bytes = (uint32_t)cells * CELL_BYTES,
                            .runs_per_tile = (uint32_t)runs,
                            .groups_per_tile = (int32_t)partition_divide_up(pieces, rounds),
                            .way_bits = way_bits};
    prepared->reduce_groups = tiles * prepared->reduce.groups_per_tile;
}

brim_status brim_cuda_prepare(const gemm_task *task, brim_gemm_plan *plan) {
    const cuda_task *own = cuda_task_of(task);
    const gemm_candidate *candidate = &plan->candidate;
    const brim_gemm_solution *solution = &candidate->solution;
    if (candidate->partition.tiles == 0)
        return BRIM_OK;
    prepared_plan *prepared = aligned_alloc(_Alignof(prepared_plan), sizeof *prepared);
    if (!prepared)
        return BRIM_FAIL(BRIM_ERROR_OUT_OF_MEMORY, "gemm: no memory for a plan");
    memset(prepared, 0, sizeof *prepared);
    plan->state = prepared;
    plan->order.band_rows = choose_band_rows(candidate);
    prepared->catalogue = own->catalogue;
    prepare_output(task, candidate, prepared);
    if (plan->problem.k == 0)
        return BRIM_OK;

    gemm_parameters *gemm = &prepared->gemm;
    const partition p = candidate->partition;
    const int32_t worker_groups = solution->cluster_m * solution->cluster_n;
    gemm->sharing = (gemm_sharing){
        .work = {(int32_t)p.tiles, (int32_t)p.iterations, (int32_t)p.workers,
                 (int32_t)p.whole_tiles, (int32_t)p.shares, (int32_t)p.splits,
                 (int32_t)p.share_iterations, (int32_t)p.longer_shares},
        .order = {(int32_t)plan->order.rows, (int32_t)plan->order.columns,
                  (int32_t)plan->order.band_rows},
        .swapped = solution->swapped != 0,
        .row_bits = floor_log2(solution->swapped ? solution->cluster_n : solution->cluster_m),
        .column_bits = floor_log2(solution->swapped ? solution->cluster_m : solution->cluster_n),
        .group_bits = floor_log2(worker_groups),
        .one_slot_for_a_pair = plan->workspace.one_slot_for_a_pair};
    gemm->bf16 = plan->problem.a.type == BRIM_TYPE_BF16;
    gemm->launch = (int32_t)solution->launch;
    gemm->fixup = (int32_t)solution->fixup;
    gemm->chunks = own->chunks;

    prepare_input(task, plan, 0, prepared);
    prepare_input(task, plan, 1, prepared);
    gemm->prefetch_iterations = task->budget ? 0 : choose_prefetch_iterations(candidate, gemm);
    gemm->prefetch_partials = solution->fixup == BRIM_FIXUP_LAST_ARRIVER && p.splits == 0;
    if (solution->fixup == BRIM_FIXUP_CLUSTER)
        gemm->cells_per_owner = (uint32_t)cells_per_owner(candidate);
    prepare_claiming(candidate, gemm);
    if (solution->fixup == BRIM_FIXUP_SECOND_KERNEL)
        prepare_reduction(task, candidate, prepared);

    prepared->kernel = own->catalogue->rows[row_of(candidate) - brim_cuda_rows];
    prepared->launch = (cuda_launch){
        .groups = (uint32_t)(partition_groups(candidate->partition, gemm->launch) * worker_groups),
        .threads = (uint32_t)row_of(candidate)->threads,
        .cluster_size = (uint32_t)((solution->fixup == BRIM_FIXUP_CLUSTER ? solution->splits : 1) *
                                   worker_groups),
        /* Groups that start early would wait on the units that a budget sets aside. */
        .overlap_previous = task->budget == 0};
    prepare_shared_memory(own, candidate, prepared);
    return BRIM_OK;
}
