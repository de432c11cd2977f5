#include "gemm/cpu/blocking.h"

enum {
    /* Beyond these, packing is already cheap, and a larger block only has more sums to keep. */
    MAX_BLOCK_ROWS = 1024,
    MAX_BLOCK_WORDS = 768,
    /* Processors with a larger L2 share it between two threads. */
    MAX_CACHE_BYTES = 1536 << 10,
    /* The share of it for a slice of B. As much again is being fetched for the next. */
    SLICE_EIGHTHS = 3,
    DOT_SLICE_EIGHTHS = 2,
    /* A narrower slice has A packed too often, so it may take more of a small cache. */
    WIDE_SLICE_BYTES = 320 << 10,
    WIDE_SLICE_EIGHTHS = 5,
    /* Register tiles in a group of rows: enough that a column-major A is read in whole lines. */
    GROUP_TILES = 4,
    /* Up to this many rows are one group, so that a column-major A is read in long runs. */
    MAX_GROUP_ROWS = 128,
    /* With up to this many rows, a copy of B costs more than its aligned and adjacent loads gain.
     * Reading it is then much of the time, so it is streamed in shallow slices of long runs. */
    IN_PLACE_ROWS = 48,
    /* Likewise for A, with up to this many register tiles across. */
    IN_PLACE_TILES = 3,
    /* An A whose steps along K are longer than this is worth copying. */
    NEAR_BYTES = 256,
    /* Memory is fastest in runs of several pages, but two slices of them must fit the cache. */
    STREAMED_RUNS_IN_CACHE = 128,
    STREAMED_SLICE_BYTES = 96 << 10,
    LEAST_DEPTH = 32,
    /* A narrow B is better kept in L1 between register tiles, if its slices can be deep enough. */
    L1_SLICE_BYTES = 24 << 10,
    LEAST_L1_DEPTH = 64,
    MAX_DOT_COLUMNS = 96,
    /* Dot kernels load more than L2 can deliver, so a group goes through a slice in stretches whose
     * lines stay in L1. Larger groups would crowd L2, where the next one waits. */
    DOT_GROUP_TILES = 2,
    DOT_STRETCH_BYTES = 1536,
    /* Past this many times tile_k, slices have half that depth, as nothing hides reading the first.
     */
    MAX_WHOLE_DOT_SLICES = 2,
};

static int64_t clamp(int64_t value, int64_t least, int64_t most) {
    return value < least ? least : partition_min(value, most);
}

/* The depth at which a slice of B has about this many bytes. */
static int64_t depth_for(const cpu_blocking *b, int64_t bytes, int64_t least) {
    const int64_t depth = partition_divide(bytes, b->columns * b->kernel->input_bytes);
    return clamp(depth - depth % CPU_SLICE_MULTIPLE, least, b->kernel->row.tile_k);
}

static void cut_for_dots(cpu_blocking *b, const cpu_view *view, int64_t columns, int64_t depth,
                         int64_t cache_bytes) {
    const cpu_kernel *kernel = b->kernel;
    b->columns = cpu_even_piece(columns, MAX_DOT_COLUMNS, kernel->row.tile_n);
    b->depth = depth_for(b, cache_bytes / 8 * DOT_SLICE_EIGHTHS, kernel->row.tile_k / 32);
    if (depth > (int64_t)MAX_WHOLE_DOT_SLICES * kernel->row.tile_k)
        b->depth = partition_min(b->depth, kernel->row.tile_k / 2);
    b->group_rows = (int64_t)DOT_GROUP_TILES * kernel->row.tile_m;
    b->stretch = DOT_STRETCH_BYTES / kernel->word_bytes;
    b->packs_a = !cpu_reads_a(kernel, view->a.column_bytes);
    b->packs_b = !cpu_reads_b(kernel, view->b.row_bytes, view->b.column_bytes);
}

/* Batch invariance needs the depth to be the kernel's own, as it sets the order of summation. */
static void cut_for_outer_products(cpu_blocking *b, const cpu_view *view, int64_t columns,
                                   int64_t depth, int64_t cache_bytes, bool invariant) {
    const cpu_kernel *kernel = b->kernel;
    const gemm_kernel *row = &kernel->row;
    const bool along_k = view->b.column_bytes != kernel->input_bytes;
    const bool few_rows = b->rows <= IN_PLACE_ROWS;
    b->packs_b = !few_rows || !cpu_reads_b(kernel, view->b.row_bytes, view->b.column_bytes);
    b->group_rows =
        b->rows <= MAX_GROUP_ROWS ? cpu_round_up(b->rows, row->tile_m) : GROUP_TILES * row->tile_m;
    b->depth = row->tile_k;
    if (few_rows && !along_k && !invariant) {
        const int64_t run_bytes = partition_divide_up(cache_bytes, STREAMED_RUNS_IN_CACHE);
        const int64_t most =
            cpu_round_up(partition_divide_up(run_bytes, kernel->input_bytes), row->tile_n);
        b->columns = cpu_even_piece(columns, most, row->tile_n);
        b->depth = partition_min(depth_for(b, STREAMED_SLICE_BYTES, LEAST_DEPTH),
                                 depth_for(b, L1_SLICE_BYTES, LEAST_L1_DEPTH));
    } else {
        const int64_t panel_bytes = cpu_steps(kernel->format, partition_min(depth, row->tile_k)) *
                                    row->tile_n * kernel->sum_bytes;
        const int64_t room_bytes = few_rows
                                       ? cache_bytes / 8
                                       : clamp(WIDE_SLICE_BYTES, cache_bytes / 8 * SLICE_EIGHTHS,
                                               cache_bytes / 8 * WIDE_SLICE_EIGHTHS);
        const int64_t most_panels =
            MAX_BLOCK_WORDS * kernel->word_bytes / (row->tile_n * kernel->sum_bytes);
        const int64_t panels = clamp(partition_divide_up(room_bytes, panel_bytes), 1, most_panels);
        b->columns = cpu_even_piece(columns, panels * row->tile_n, row->tile_n);
    }
    b->packs_a =
        !cpu_reads_a(kernel, view->a.column_bytes) ||
        (llabs(view->a.column_bytes) > NEAR_BYTES && b->columns > IN_PLACE_TILES * row->tile_n);
}

static int64_t reserve(cpu_blocking *b, int64_t bytes) {
    const int64_t offset = b->scratch_bytes;
    b->scratch_bytes += cpu_round_up(bytes, CPU_LINE_BYTES);
    return offset;
}

cpu_blocking brim_cpu_blocking(const gemm_task *task, const cpu_kernel *kernel,
                               const cpu_view *view, int64_t rows, int64_t columns) {
    const gemm_kernel *row = &kernel->row;
    const int64_t depth = task->problem->k > 0 ? task->problem->k : 1;
    const int64_t cache_bytes = partition_min(task->device->info.l2_cache_bytes, MAX_CACHE_BYTES);
    cpu_blocking b = {kernel, .rows = cpu_even_piece(rows, MAX_BLOCK_ROWS, row->tile_m)};
    if (kernel->dot)
        cut_for_dots(&b, view, columns, depth, cache_bytes);
    else
        cut_for_outer_products(&b, view, columns, depth, cache_bytes,
                               task->problem->invariant_axis != BRIM_AXIS_NONE);

    const int64_t steps = cpu_steps(kernel->format, partition_min(depth, b.depth));
    const int64_t panels = partition_divide_up(b.columns, row->tile_n);
    b.packed_b_offset = reserve(&b, b.packs_b * panels * row->tile_n * kernel->sum_bytes * steps);
    b.packed_a_offset = reserve(&b, b.packs_a * b.group_rows * steps * kernel->word_bytes);
    b.carried_offset =
        reserve(&b, kernel->dot * b.group_rows * b.columns * cpu_vector_bytes(kernel));
    /* Even a shallow range is two slices if it is rotated. */
    b.sums_step_bytes =
        cpu_round_up((int64_t)row->tile_m * row->tile_n * kernel->sum_bytes, CPU_LINE_BYTES);
    const int64_t sums_bytes =
        partition_divide_up(b.rows, row->tile_m) * panels * b.sums_step_bytes;
    b.sums_offset = reserve(&b, sums_bytes);
    b.fetches_sums = sums_bytes > cache_bytes / 4;
    return b;
}
