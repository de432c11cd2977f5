/* The CPU's cost model. */
#ifndef BRIM_GEMM_CPU_COST_H
#define BRIM_GEMM_CPU_COST_H

#include "gemm/cpu/view.h"

/* What one thread spends on a tile. */
typedef struct cpu_tile_cost {
    double multiply_seconds; /* packing and multiplying, through all of K */
    double store_seconds;
} cpu_tile_cost;

/* For a tile of positive sizes, in the view's axes. */
cpu_tile_cost brim_cpu_tile_cost(const gemm_task *task, const cpu_kernel *kernel,
                                 const cpu_view *view, int64_t rows, int64_t columns);

/* What a call costs before any arithmetic. */
double brim_cpu_launch_seconds(int64_t threads);

double brim_cpu_gemm_predict(const gemm_task *task, const gemm_candidate *candidate);

#endif
