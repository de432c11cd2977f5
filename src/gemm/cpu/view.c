#include "gemm/cpu/view.h"

/* Along an axis of one element any stride is legal, and the kernels like a unit stride best. */
static int64_t stride_bytes(int64_t stride, int64_t size, int64_t element_bytes) {
    return size > 1 ? stride * element_bytes : element_bytes;
}

static cpu_strides strides_of(const brim_gemm_problem *problem, const brim_matrix_layout *layout,
                              int64_t rows, int64_t columns, bool transposed) {
    if (problem->m == 0 || problem->n == 0 || problem->batch_count == 0 || rows == 0 ||
        columns == 0)
        return (cpu_strides){0};
    const int64_t element_bytes = brim_type_bytes(layout->type);
    const int64_t row_bytes = stride_bytes(layout->row_stride, rows, element_bytes);
    const int64_t column_bytes = stride_bytes(layout->column_stride, columns, element_bytes);
    return (cpu_strides){transposed ? column_bytes : row_bytes,
                         transposed ? row_bytes : column_bytes,
                         stride_bytes(layout->batch_stride, problem->batch_count, element_bytes)};
}

cpu_view brim_cpu_view(const brim_gemm_problem *problem, bool swapped) {
    const int64_t m = problem->m;
    const int64_t n = problem->n;
    const cpu_strides a = strides_of(problem, &problem->a, m, problem->k, swapped);
    const cpu_strides b = strides_of(problem, &problem->b, problem->k, n, swapped);
    return (cpu_view){.rows = swapped ? n : m,
                      .columns = swapped ? m : n,
                      .a = swapped ? b : a,
                      .b = swapped ? a : b,
                      .c = strides_of(problem, &problem->c, m, n, swapped),
                      .d = strides_of(problem, &problem->d, m, n, swapped),
                      .bias = strides_of(problem, &problem->bias, m, n, swapped),
                      .conjugate = {swapped ? problem->conjugate_b : problem->conjugate_a,
                                    swapped ? problem->conjugate_a : problem->conjugate_b}};
}
