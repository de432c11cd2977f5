/* The types of a row, from its REAL and LANES, and views of strided matrices. */
#ifndef BRIM_GEMM_OPENCL_KERNELS_NUMBERS_H
#define BRIM_GEMM_OPENCL_KERNELS_NUMBERS_H

#include "gemm/opencl/kernels/parameters.h"

#if REAL_BYTES == 8
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define REAL double
#define CONSTANT(digits) digits
#else
#define REAL float
#define CONSTANT(digits) digits##F
#endif

/* Batch invariance needs every row to round alike, so all fusing is spelled out. */
#pragma OPENCL FP_CONTRACT OFF

#define JOIN_AS_WRITTEN(a, b) a##b
#define JOIN(a, b) JOIN_AS_WRITTEN(a, b)
#ifndef INLINE
#define INLINE static inline __attribute__((always_inline))
#endif
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

typedef REAL real;
typedef JOIN(REAL, LANES) vector;

#define load_vector(address) JOIN(vload, LANES)(0, address)
#define store_vector(x, address) JOIN(vstore, LANES)(x, 0, address)

/* Adding this changes nothing, not even the sign of a zero. */
#define NOTHING (-CONSTANT(0.0))

typedef struct matrix {
    global real *data; /* null if it is not read */
    long row_stride;
    long column_stride;
} matrix;

INLINE global real *address_in(matrix m, long row, long column) {
    return m.data + (row * m.row_stride + column * m.column_stride);
}

INLINE matrix matrix_from(matrix m, long row, long column) {
    m.data = address_in(m, row, column);
    return m;
}

INLINE matrix transposed(matrix m) {
    const matrix result = {m.data, m.column_stride, m.row_stride};
    return result;
}

INLINE matrix operand_at(global real *buffer, opencl_matrix layout, long batch, long row,
                         long column) {
    matrix m = {0, layout.row_stride, layout.column_stride};
    if (buffer)
        m.data = buffer + (layout.offset + batch * layout.batch_stride + row * m.row_stride +
                           column * m.column_stride);
    return m;
}

#endif
