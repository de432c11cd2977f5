/* From sums to D. Every element takes the same operations, whatever its place and the strides. */
#ifndef BRIM_GEMM_CPU_KERNELS_EPILOGUE_H
#define BRIM_GEMM_CPU_KERNELS_EPILOGUE_H

#include "gemm/cpu/kernels/formats.h"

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

/* `lane` counts words along the row. */
KERNEL_INLINE char *address_of(cpu_format format, cpu_matrix matrix, int64_t row, int64_t lane) {
    return matrix.data + row * matrix.row_bytes + lane / parts_of(format) * matrix.column_bytes;
}

KERNEL_INLINE vector load_at(cpu_format format, cpu_matrix matrix, int64_t row, int64_t lane,
                             int count) {
    return load_values(format, address_of(format, matrix, row, lane), matrix.column_bytes, count);
}

/* Adds what the imaginary part of a scalar makes of complex numbers. */
KERNEL_INLINE vector add_turned(double imaginary, vector x, vector sum) {
    return imaginary == 0
               ? sum
               : multiply_add(alternate((real)-imaginary, (real)imaginary), swap_pairs(x), sum);
}

/* `format` is D's, and `bias_format` that of a narrow bias. */
KERNEL_INLINE void store_rows(cpu_format format, cpu_format bias_format, cpu_matrix sums,
                              int64_t rows, int64_t columns, cpu_output to) {
    const bool is_complex = format == CPU_COMPLEX;
    const vector alpha = broadcast((real)to.alpha[0]);
    const vector beta = broadcast((real)to.beta[0]);
    const int64_t width = columns * parts_of(format);
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t lane = 0; lane < width; lane += LANES) {
            const int count = lanes_for(width - lane);
            const vector sum =
                load_lanes(sums.data + row * sums.row_bytes + lane * REAL_BYTES, REAL_BYTES, count);
            vector x = add_turned(is_complex ? to.alpha[1] : 0, sum, alpha * sum);
            if (to.c.data) {
                const vector c = load_at(format, to.c, row, lane, count);
                x = add_turned(is_complex ? to.beta[1] : 0, c, multiply_add(beta, c, x));
            }
            if (to.bias.data && bias_format >= CPU_BF16 && !to.narrow_bias)
                x += load_at(CPU_PLAIN, to.bias, row, lane, count);
            else if (to.bias.data)
                x += load_at(bias_format, to.bias, row, lane, count);
            store_values(format, address_of(format, to.d, row, lane), to.d.column_bytes,
                         activate(x, count, to.activation), count);
        }
    }
}

KERNEL_INLINE void store_as(cpu_format format, cpu_matrix sums, int64_t rows, int64_t columns,
                            const cpu_output *output) {
    if (format >= CPU_BF16 && !output->narrow)
        store_rows(CPU_PLAIN, format, sums, rows, columns, *output);
    else
        store_rows(format, format, sums, rows, columns, *output);
}

KERNEL_FUNCTION void add(char *sums, const char *part, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
        const int lanes = lanes_for((bytes - at) / REAL_BYTES);
        const vector x = load_lanes(part + at, REAL_BYTES, lanes);
        store_lanes(sums + at, REAL_BYTES, load_lanes(sums + at, REAL_BYTES, lanes) + x, lanes);
    }
}

#endif
