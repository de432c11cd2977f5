/* From sums to D. Every element takes the same operations, whatever its place and the strides. */
#ifndef BRIM_GEMM_CPU_KERNELS_EPILOGUE_H
#define BRIM_GEMM_CPU_KERNELS_EPILOGUE_H

#include "gemm/cpu/kernels/access.h"

#include <math.h>

/* These forms do not cancel for negative x, as 1 + erf and 1 + tanh would. */
static real activate_smoothly(real x, brim_activation activation) {
    if (activation == BRIM_ACTIVATION_GELU)
        return x / 2 * BY_TYPE(erfcf, erfc)(-x * (real)M_SQRT1_2);
    const real exponent = activation == BRIM_ACTIVATION_SILU
                              ? x
                              : (real)(M_SQRT2 * M_2_SQRTPI) * (x + (real)0.044715 * x * x * x);
    return x / (1 + BY_TYPE(expf, exp)(-exponent));
}

KERNEL_INLINE vector activate(vector x, int count, brim_activation activation) {
    if (activation == BRIM_ACTIVATION_NONE)
        return x;
    if (activation == BRIM_ACTIVATION_RELU)
        return rectify(x);
    real lanes[LANES];
    store_vector((char *)lanes, x);
    for (int lane = 0; lane < count; lane++)
        lanes[lane] = activate_smoothly(lanes[lane], activation);
    return load_vector((const char *)lanes);
}

KERNEL_INLINE vector load_at(cpu_matrix matrix, int64_t row, int64_t column, int count) {
    return load_lanes(matrix.data + row * matrix.row_bytes + column * matrix.column_bytes,
                      matrix.column_bytes, count);
}

KERNEL_INLINE void store_rows(cpu_matrix sums, int64_t rows, int64_t columns, cpu_output to) {
    const vector alpha = broadcast((real)to.alpha);
    const vector beta = broadcast((real)to.beta);
    sums.column_bytes = REAL_BYTES;
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t column = 0; column < columns; column += LANES) {
            const int count = lanes_for(columns - column);
            vector x = alpha * load_at(sums, row, column, count);
            if (to.c.data)
                x = multiply_add(beta, load_at(to.c, row, column, count), x);
            if (to.bias.data)
                x += load_at(to.bias, row, column, count);
            store_lanes(to.d.data + row * to.d.row_bytes + column * to.d.column_bytes,
                        to.d.column_bytes, activate(x, count, to.activation), count);
        }
    }
}

KERNEL_FUNCTION void store(cpu_matrix sums, int64_t rows, int64_t columns,
                           const cpu_output *output) {
    /* The commonest case gets a copy of the loop without its branches. */
    if (output->d.column_bytes == REAL_BYTES && !output->c.data && !output->bias.data &&
        output->activation == BRIM_ACTIVATION_NONE)
        store_rows(sums, rows, columns, (cpu_output){.d = output->d, .alpha = output->alpha});
    else
        store_rows(sums, rows, columns, *output);
}

KERNEL_FUNCTION void add(char *sums, const char *part, int64_t count) {
    for (int64_t index = 0; index < count; index += LANES) {
        const int lanes = lanes_for(count - index);
        char *to = sums + index * REAL_BYTES;
        const vector x = load_lanes(part + index * REAL_BYTES, REAL_BYTES, lanes);
        store_lanes(to, REAL_BYTES, load_lanes(to, REAL_BYTES, lanes) + x, lanes);
    }
}

#endif
