/* Matrices of any type in host memory, with NaN around their elements. */
#ifndef BRIM_TESTS_MATRICES_H
#define BRIM_TESTS_MATRICES_H

#include "harness.h"

#include <brim/brim.h>
#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct matrix {
    brim_matrix_layout layout;
    char *memory;
    int64_t elements;
    int64_t origin;
} matrix;

typedef enum arrangement {
    ROW_MAJOR,
    COLUMN_MAJOR,
    SCATTERED, /* neither stride is 1 */
    BACKWARDS, /* row-major, with both strides negative */
    ARRANGEMENTS
} arrangement;

static inline bool is_complex(brim_type type) {
    return type >= BRIM_TYPE_COMPLEX_FP32;
}

static inline int fraction_bits(brim_type half_type) {
    return half_type == BRIM_TYPE_FP16 ? 10 : 7;
}

static inline double half_value(brim_type type, uint16_t bits) {
    const int one = 1 << fraction_bits(type);
    const int top = 0x7FFF / one;
    const int exponent = (bits & 0x7FFF) / one;
    const int fraction = bits % one;
    const double size =
        exponent == top
            ? (fraction ? NAN : INFINITY)
            : ldexp((exponent ? one : 0) + fraction, (exponent ? exponent : 1) - top / 2) / one;
    return bits >> 15 ? -size : size;
}

/* Rounds toward zero. The value is zero, or in the range of normal numbers. */
static inline uint16_t half_bits(brim_type type, double value) {
    const int one = 1 << fraction_bits(type);
    int exponent = 0;
    const int digits = (int)(frexp(fabs(value), &exponent) * 2 * one);
    const int size = value == 0 ? 0 : (exponent - 2 + 0x7FFF / one / 2) * one + digits;
    return (uint16_t)(size | (value < 0) << 15);
}

static inline void set_raw(const matrix *x, int64_t index, double complex value) {
    const brim_type type = x->layout.type;
    if (type == BRIM_TYPE_COMPLEX_FP64)
        ((double complex *)x->memory)[index] = value;
    else if (type == BRIM_TYPE_COMPLEX_FP32)
        ((float complex *)x->memory)[index] = (float complex)value;
    else if (type == BRIM_TYPE_FP64)
        ((double *)x->memory)[index] = creal(value);
    else if (type == BRIM_TYPE_FP32)
        ((float *)x->memory)[index] = (float)creal(value);
    else
        ((uint16_t *)x->memory)[index] = half_bits(type, creal(value));
}

static inline double complex get_raw(const matrix *x, int64_t index) {
    switch (x->layout.type) {
    case BRIM_TYPE_COMPLEX_FP64:
        return ((double complex *)x->memory)[index];
    case BRIM_TYPE_COMPLEX_FP32:
        return ((float complex *)x->memory)[index];
    case BRIM_TYPE_FP64:
        return ((double *)x->memory)[index];
    case BRIM_TYPE_FP32:
        return ((float *)x->memory)[index];
    default:
        return half_value(x->layout.type, ((uint16_t *)x->memory)[index]);
    }
}

static inline int64_t index_of(const matrix *x, int64_t row, int64_t column) {
    return x->origin + row * x->layout.row_stride + column * x->layout.column_stride;
}

static inline double complex get(const matrix *x, int64_t row, int64_t column) {
    return get_raw(x, index_of(x, row, column));
}

/* Makes elements NaN. */
static inline void poison(const matrix *x, int64_t index, int64_t count) {
    const int64_t bytes = brim_type_bytes(x->layout.type);
    memset(x->memory + index * bytes, 0xFF, (size_t)(count * bytes));
}

/* The parts of its values are multiples of `step`, from -3 to 3. */
static inline matrix make_matrix(brim_type type, int64_t rows, int64_t columns, arrangement how,
                                 double step, uint64_t *seed) {
    const int64_t gap = test_random_between(seed, 0, 1) * 70;
    const int64_t strides[ARRANGEMENTS][2] = {
        {columns + gap, 1}, {1, rows + gap}, {2 * columns + gap, 2}, {-columns - gap, -1}};
    matrix x = {
        .layout = {.type = type, .row_stride = strides[how][0], .column_stride = strides[how][1]}};
    x.elements = llabs(index_of(&x, rows - 1, columns - 1)) + 1;
    x.origin = how == BACKWARDS ? x.elements - 1 : 0;
    x.memory = test_allocate(x.elements, (size_t)brim_type_bytes(type));
    poison(&x, 0, x.elements);
    const int64_t most = (int64_t)(3 / step);
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t column = 0; column < columns; column++) {
            const double real = (double)test_random_between(seed, -most, most);
            const double imaginary = (double)test_random_between(seed, -most, most);
            set_raw(&x, index_of(&x, row, column), (real + I * imaginary) * step);
        }
    }
    return x;
}

static inline brim_buffer buffer_at(const matrix *x, int64_t row, int64_t column) {
    return (brim_buffer){x->memory, index_of(x, row, column) * brim_type_bytes(x->layout.type)};
}

#endif
