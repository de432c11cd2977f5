/* A problem as the kernels see it: transposed, with A and B exchanged, if the solution swaps. */
#ifndef BRIM_GEMM_CPU_VIEW_H
#define BRIM_GEMM_CPU_VIEW_H

#include "gemm/cpu/kernel.h"

typedef struct cpu_strides {
    int64_t row_bytes;
    int64_t column_bytes;
    int64_t batch_bytes;
} cpu_strides;

typedef struct cpu_view {
    int64_t rows;
    int64_t columns;
    cpu_strides a, b, c, d, bias;
    cpu_conjugation conjugate;
} cpu_view;

cpu_view brim_cpu_view(const brim_gemm_problem *problem, bool swapped);

/* The sizes of the largest tile, in the view's axes. */
static inline int64_t cpu_tile_rows(const cpu_view *view, const brim_gemm_solution *solution) {
    return partition_min(view->rows, solution->swapped ? solution->tile_n : solution->tile_m);
}

static inline int64_t cpu_tile_columns(const cpu_view *view, const brim_gemm_solution *solution) {
    return partition_min(view->columns, solution->swapped ? solution->tile_m : solution->tile_n);
}

#endif
