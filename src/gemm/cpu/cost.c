/*
 * The constants are round figures for a server core near 3.5 GHz. To measure one again, compare the
 * times of `brim plan` and `brim bench` on the shape beside it.
 */
#include "gemm/cpu/cost.h"

#include "gemm/cpu/blocking.h"
#include "gemm/cpu/launch.h"

#include <math.h>

static const double call_seconds = 0.1e-6;            /* 1x1x1 */
static const double segment_seconds = 0.05e-6;        /* 64x64x1 in tiles of 1x1 */
static const double microkernel_seconds = 6e-9;       /* 512x512x1 */
static const double wake_seconds = 2e-6;              /* 32x32x32 in two tiles */
static const double thread_seconds = 0.2e-6;          /* the same, in a tile for each thread */
static const double claim_seconds = 0.08e-6;          /* a large batch of 1x1x1, launched dynamic */
static const double read_byte_seconds = 0.05e-9;      /* 4096x16x4096 */
static const double packed_byte_seconds = 0.012e-9;   /* 16x4096x4096, on top of reading */
static const double stored_byte_seconds = 0.04e-9;    /* 1024x1024x1 */
static const double strided_element_seconds = 1e-9;   /* the same, with no unit stride in D */
static const double smooth_activation_seconds = 6e-9; /* the same, with SiLU */
static const double partial_byte_seconds = 0.08e-9;   /* 512x512x128 as one tile in split-k */

/* A register tile with fewer sums than this waits on the latency of its multiply-adds. */
static const double sums_to_hide_latency = 6;

/* Starting a run of adjacent bytes costs as much as reading this many, or twice its own. */
static const double run_start_bytes = 1024;
static const double threads_to_halve_bandwidth = 16;

/* Where a tile ends within a row of D, reading ahead takes lines from the next tile's thread. That
 * costs as much as storing this many bytes: 2400x1100x16, on cores with no L3 in common. */
static const double shared_edge_bytes = 2048;

/* A dot kernel's loads are many, and mostly straddle cache lines. */
static const double dot_slowdown = 1.2;

/* Cores differ in speed. The slowest runs late by this share of the last task that it took, for
 * each doubling of the threads. */
static const double lateness_per_doubling = 0.06;

/* For one element along K. */
static double multiply_seconds_per_k(const cpu_blocking *blocks, int64_t rows, int64_t columns) {
    const cpu_kernel *kernel = blocks->kernel;
    const double width = (double)cpu_width(kernel, columns);
    const double row_tiles = (double)partition_divide_up(rows, kernel->row.tile_m);
    const double column_tiles = (double)partition_divide_up(columns, kernel->row.tile_n);
    const double sums = (double)rows * width;
    const double loads = (double)rows * column_tiles + width * row_tiles;
    const double step = fmax(fmax(sums, loads), row_tiles * column_tiles * sums_to_hide_latency);
    const double steps = (double)cpu_steps(kernel->format, 2) / 2;
    return kernel->step_seconds * step * (kernel->dot ? dot_slowdown / kernel->lanes : steps);
}

/* What ending a slice costs. */
static double slice_seconds(const cpu_kernel *kernel, int64_t rows, int64_t columns) {
    const double tiles = (double)partition_divide_up(rows, kernel->row.tile_m) *
                         (double)partition_divide_up(columns, kernel->row.tile_n);
    const double sums = (double)rows * (double)cpu_width(kernel, columns);
    return tiles * microkernel_seconds + sums * kernel->step_seconds * (kernel->dot ? 3 : 1);
}

/*
 * For each element, where `lines` along K are read side by side. Threads share the way to memory.
 */
static double read_seconds(const gemm_task *task, const cpu_kernel *kernel, int64_t step_bytes,
                           int64_t lines) {
    const int64_t run_bytes = lines * kernel->input_bytes;
    const bool has_gaps = llabs(step_bytes) > run_bytes + CPU_LINE_BYTES;
    return kernel->input_bytes * read_byte_seconds *
           (1 + (has_gaps ? fmin(run_start_bytes / (double)run_bytes, 2) : 0)) *
           (1 + fmin(task->compute_units / threads_to_halve_bandwidth, 2));
}

/* For each element that is packed. `along` and `across` are its strides along K and across it. */
static double copy_seconds(const cpu_kernel *kernel, int64_t along, int64_t across, bool is_b) {
    const double words = (double)cpu_steps(kernel->format, 2) / 2;
    const double bytes = words * (is_b ? kernel->sum_bytes : kernel->word_bytes);
    const bool keeps_order = (is_b && !kernel->dot ? across : along) == kernel->input_bytes;
    if (keeps_order)
        return bytes * packed_byte_seconds;
    if (kernel->dot || (along != kernel->input_bytes && across != kernel->input_bytes))
        return strided_element_seconds;
    return bytes * packed_byte_seconds * (is_b || kernel->format == CPU_PLAIN ? 2 : 6);
}

cpu_tile_cost brim_cpu_tile_cost(const gemm_task *task, const cpu_kernel *kernel,
                                 const cpu_view *view, int64_t rows, int64_t columns) {
    const brim_gemm_problem *problem = task->problem;
    const cpu_blocking blocks = brim_cpu_blocking(task, kernel, view, rows, columns);
    const double a_passes = (double)partition_divide_up(columns, blocks.columns);
    const double a_reads = (double)rows * a_passes;
    const double b_passes = (double)partition_divide_up(rows, blocks.rows);
    const double padded = (double)(cpu_width(kernel, columns) << kernel->column_bits);
    const double slices = (double)partition_divide_up(problem->k, blocks.depth);

    /* What is fetched during the multiplications hides most of the shorter of the two. A tile's
     * first slice of B has none to hide behind. */
    const double reading_a =
        a_reads * read_seconds(task, kernel, view->a.column_bytes, blocks.group_rows);
    const double reading_b =
        b_passes * (double)columns * read_seconds(task, kernel, view->b.row_bytes, blocks.columns);
    const double first_b = reading_b / (fmax(slices, 1) * b_passes * a_passes);
    const double fetching = reading_a + reading_b - first_b;
    const double multiplying = multiply_seconds_per_k(&blocks, rows, columns);
    double per_k = fmax(multiplying, fetching) + fmin(multiplying, fetching) / 4 + first_b;
    if (blocks.packs_a)
        per_k += a_reads * copy_seconds(kernel, view->a.column_bytes, view->a.row_bytes, false);
    if (blocks.packs_b)
        per_k +=
            b_passes * padded * copy_seconds(kernel, view->b.row_bytes, view->b.column_bytes, true);

    double per_row = padded * kernel->sum_bytes * stored_byte_seconds;
    if (columns < view->columns)
        per_row += shared_edge_bytes * stored_byte_seconds;
    if (view->d.column_bytes != brim_type_bytes(problem->d.type))
        per_row += (double)columns * strided_element_seconds;
    if (problem->activation > BRIM_ACTIVATION_RELU)
        per_row += (double)columns * smooth_activation_seconds;
    return (cpu_tile_cost){per_k * (double)problem->k +
                               slices * slice_seconds(kernel, rows, columns),
                           per_row * (double)rows};
}

double brim_cpu_launch_seconds(int64_t threads) {
    return call_seconds + (threads > 1 ? wake_seconds + (double)threads * thread_seconds : 0);
}

/* One share, and the fix-up of a tile that may fall to it. */
static double share_seconds(partition p, cpu_tile_cost tile, double tile_bytes) {
    const double tiles =
        (double)(p.share_iterations + (p.longer_shares > 0)) / (double)p.iterations;
    const double parts_written = p.splits > 0 || p.tiles - p.whole_tiles == 1 ? 1 : 2;
    const double parts_added = p.splits > 0 ? (double)p.splits : ceil(1 / tiles) + 1;
    return tiles * tile.multiply_seconds + ceil(tiles) * (tile.store_seconds + segment_seconds) +
           (parts_written + parts_added) * tile_bytes * partial_byte_seconds;
}

double brim_cpu_gemm_predict(const gemm_task *task, const gemm_candidate *candidate) {
    const partition p = candidate->partition;
    if (p.tiles == 0)
        return call_seconds;
    const brim_gemm_solution *solution = &candidate->solution;
    const cpu_kernel *kernel = cpu_kernel_of(candidate);
    const cpu_view view = brim_cpu_view(task->problem, solution->swapped);
    const int64_t rows = cpu_tile_rows(&view, solution);
    const int64_t columns = cpu_tile_columns(&view, solution);
    const int64_t threads = cpu_threads(candidate);
    const cpu_tile_cost tile = brim_cpu_tile_cost(task, kernel, &view, rows, columns);

    const double whole = tile.multiply_seconds + tile.store_seconds + segment_seconds;
    const double share =
        p.shares > 0 ? share_seconds(p, tile, (double)rows * (double)columns * kernel->sum_bytes)
                     : 0;
    /* Some thread has the most whole tiles, and the shares that fill up the last waves. */
    const int64_t whole_waves = partition_divide_up(p.whole_tiles, threads);
    const int64_t waves = partition_divide_up(partition_units(p), threads);
    const double busy = (double)whole_waves * whole + (double)(waves - whole_waves) * share;
    const double seconds = brim_cpu_launch_seconds(threads) + busy;
    if (threads == 1)
        return seconds;
    const double lateness = lateness_per_doubling * log2((double)threads);
    if (solution->launch == BRIM_LAUNCH_STATIC)
        return seconds + lateness * busy;
    /* Claims may take turns at one cache line. */
    return seconds + lateness * (p.shares > 0 ? share : whole) +
           (double)partition_units(p) * claim_seconds;
}
