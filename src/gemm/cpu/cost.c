/*
 * The constants are round figures for a server core near 3.5 GHz. To measure one again, compare the
 * times of `brim plan` and `brim bench` on the shape beside it.
 */
#include "gemm/cpu/cost.h"

#include "gemm/cpu/launch.h"
#include "gemm/cpu/tile.h"

#include <math.h>

static const double call_seconds = 0.1e-6;            /* 1x1x1 */
static const double segment_seconds = 0.05e-6;        /* 64x64x1 in tiles of 1x1 */
static const double wake_seconds = 3e-6;              /* 32x32x32 in two tiles */
static const double thread_seconds = 0.5e-6;          /* the same, in a tile for each thread */
static const double claim_seconds = 0.08e-6;          /* a large batch of 1x1x1, launched dynamic */
static const double read_byte_seconds = 0.08e-9;      /* 4096x16x4096 */
static const double packed_byte_seconds = 0.02e-9;    /* 16x4096x4096, on top of reading */
static const double stored_byte_seconds = 0.04e-9;    /* 1024x1024x1 */
static const double strided_element_seconds = 1e-9;   /* the same, with no unit stride in D */
static const double smooth_activation_seconds = 6e-9; /* the same, with SiLU */
static const double partial_byte_seconds = 0.08e-9;   /* 512x512x128 as one tile in split-k */

/* A register tile with fewer sums than this waits on the latency of its multiply-adds. */
static const double sums_to_hide_latency = 6;

/* Packing A reads a few lines of each column at a time, which hardware does not prefetch. */
static const double short_run_slowdown = 3;

/* Cores differ in speed. By this share of the last task that it took, the slowest runs late. */
static const double lateness = 0.08;

static double multiply_seconds_per_k(const cpu_kernel *kernel, int64_t rows, int64_t columns) {
    const double vectors = (double)partition_divide_up(columns, kernel->lanes);
    const double register_tiles = (double)partition_divide_up(rows, kernel->row.tile_m) *
                                  (double)partition_divide_up(columns, kernel->row.tile_n);
    return kernel->step_seconds *
           fmax((double)rows * vectors, register_tiles * sums_to_hide_latency);
}

static double copy_element_seconds(const cpu_kernel *kernel, cpu_strides strides) {
    const int64_t bytes = kernel->element_bytes;
    return strides.row_bytes == bytes || strides.column_bytes == bytes
               ? (double)bytes * packed_byte_seconds
               : strided_element_seconds;
}

cpu_tile_cost brim_cpu_tile_cost(const gemm_task *task, const cpu_kernel *kernel,
                                 const cpu_view *view, int64_t rows, int64_t columns) {
    const brim_gemm_problem *problem = task->problem;
    const double bytes = kernel->element_bytes;
    const cpu_blocking blocks = brim_cpu_blocking(kernel, task->device, rows, columns, problem->k);
    const double a_reads = (double)rows * (double)partition_divide_up(columns, blocks.columns);
    const double b_passes = (double)partition_divide_up(rows, blocks.rows);
    const double padded = (double)(partition_divide_up(columns, kernel->lanes) * kernel->lanes);

    /* A is fetched during the multiplications, which hides most of the shorter of the two. */
    const double multiplying = multiply_seconds_per_k(kernel, rows, columns);
    const bool packs_a = cpu_packs_a(view->a.column_bytes);
    const double reading_a =
        a_reads * bytes * read_byte_seconds * (packs_a ? short_run_slowdown : 1);
    double per_k = fmax(multiplying, reading_a) + fmin(multiplying, reading_a) / 4;
    if (packs_a)
        per_k += a_reads * copy_element_seconds(kernel, view->a);
    per_k += b_passes * ((double)columns * bytes * read_byte_seconds +
                         padded * copy_element_seconds(kernel, view->b));

    double per_row = padded * bytes * stored_byte_seconds;
    if (view->d.column_bytes != kernel->element_bytes)
        per_row += (double)columns * strided_element_seconds;
    if (problem->activation > BRIM_ACTIVATION_RELU)
        per_row += (double)columns * smooth_activation_seconds;
    return (cpu_tile_cost){per_k * (double)problem->k, per_row * (double)rows};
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
        p.shares > 0
            ? share_seconds(p, tile, (double)rows * (double)columns * kernel->element_bytes)
            : 0;
    /* Some thread has the most whole tiles, and the shares that fill up the last waves. */
    const int64_t whole_waves = partition_divide_up(p.whole_tiles, threads);
    const int64_t waves = partition_divide_up(partition_units(p), threads);
    const double busy = (double)whole_waves * whole + (double)(waves - whole_waves) * share;
    const double seconds = brim_cpu_launch_seconds(threads) + busy;
    if (threads == 1)
        return seconds;
    if (solution->launch == BRIM_LAUNCH_STATIC)
        return seconds + lateness * busy;
    /* Claims take turns at one cache line. */
    return seconds + lateness * (p.shares > 0 ? share : whole) +
           (double)partition_units(p) * claim_seconds;
}
