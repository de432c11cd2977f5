#include "gemm/opencl/geometry.h"

#include <math.h>

enum {
    /* A CPU's packed block and its sums then stay in a core's L2 cache. */
    MOST_CPU_LOCAL_BYTES = 768 << 10,
    CPU_PIECE_ELEMENTS = 4096,
};

static opencl_matrix matrix_of(const brim_matrix_layout *layout, int64_t rows, int64_t columns,
                               int64_t batch_count, bool swapped) {
    /* The stride of an axis of size 1 may be anything. */
    const int64_t row_stride = rows > 1 ? layout->row_stride : 0;
    const int64_t column_stride = columns > 1 ? layout->column_stride : 0;
    return (opencl_matrix){.row_stride = swapped ? column_stride : row_stride,
                           .column_stride = swapped ? row_stride : column_stride,
                           .batch_stride = batch_count > 1 ? layout->batch_stride : 0};
}

/* The least multiple of `step` that cuts `size` into as few parts as `most` would. */
static int64_t even_part(int64_t size, int64_t most, int64_t step) {
    if (size < 1 || most < step)
        return step;
    const int64_t parts = partition_divide_up(size, most / step * step);
    return partition_divide_up(partition_divide_up(size, parts), step) * step;
}

/* A third of the memory goes to B, and what A leaves to the sums. One slice keeps no sums. */
static opencl_blocks cpu_blocks(const brim_device *device, const opencl_row *row,
                                const opencl_parameters *p) {
    const int64_t elements =
        partition_min(device->info.local_memory_bytes / 4 * 3, MOST_CPU_LOCAL_BYTES) /
        row->real_bytes;
    const int64_t side = (int64_t)sqrt((double)elements / 3);
    const bool one_slice = p->k <= side;
    const int64_t a_rows = (int64_t)OPENCL_PACKED_STRIPS * row->row.tile_m;
    opencl_blocks blocks = {.depth = even_part(p->k, side, 1)};
    blocks.columns = even_part(
        p->tile_columns, partition_min(partition_divide(elements / 3, blocks.depth), 4 * side),
        row->row.tile_n);
    const int64_t left = elements - blocks.depth * (blocks.columns + a_rows);
    blocks.rows =
        even_part(p->tile_rows, one_slice ? INT32_MAX / 2 : partition_divide(left, blocks.columns),
                  row->row.tile_m);
    blocks.sum_rows = one_slice ? 0 : blocks.rows;
    return blocks;
}

opencl_parameters brim_opencl_geometry(const gemm_task *task, const gemm_candidate *tiling) {
    const brim_gemm_problem *problem = task->problem;
    const brim_gemm_solution *solution = &tiling->solution;
    const opencl_row *row = opencl_row_of(tiling);
    const bool swapped = solution->swapped;
    const int64_t m = problem->m;
    const int64_t n = problem->n;
    const int64_t count = problem->batch_count;
    const opencl_matrix a = matrix_of(&problem->a, m, problem->k, count, swapped);
    const opencl_matrix b = matrix_of(&problem->b, problem->k, n, count, swapped);
    opencl_parameters p = {.launch = solution->launch,
                           .swapped = swapped,
                           .rows = swapped ? n : m,
                           .columns = swapped ? m : n,
                           .k = problem->k,
                           .tile_rows = swapped ? solution->tile_n : solution->tile_m,
                           .tile_columns = swapped ? solution->tile_m : solution->tile_n,
                           .tile_k = solution->tile_k,
                           .a = swapped ? b : a,
                           .b = swapped ? a : b,
                           .c = matrix_of(&problem->c, m, n, count, swapped),
                           .d = matrix_of(&problem->d, m, n, count, swapped),
                           .bias = matrix_of(&problem->bias, m, n, count, swapped),
                           .activation = problem->activation};
    const bool for_cpu = opencl_is_for_cpu(row);
    p.piece_rows = partition_divide_up(
        for_cpu ? CPU_PIECE_ELEMENTS : (int64_t)row->items * row->lanes, p.tile_columns);
    if (for_cpu)
        p.blocks = cpu_blocks(task->device, row, &p);
    return p;
}

/* As multiply_cpu.h and multiply_gpu.h lay it out. */
int64_t brim_opencl_local_bytes(const opencl_row *row, opencl_blocks blocks) {
    const int64_t rows = row->row.tile_m;
    const int64_t columns = row->row.tile_n;
    const int64_t lanes = row->lanes;
    if (!opencl_is_for_cpu(row))
        return 2 * (rows + columns + 2 * lanes) * row->row.tile_k * row->real_bytes;
    const int64_t a =
        partition_divide_up(blocks.depth * OPENCL_PACKED_STRIPS * rows, lanes) * lanes;
    return (rows * columns + (blocks.depth + blocks.sum_rows) * blocks.columns + a) *
           row->real_bytes;
}
