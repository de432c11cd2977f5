#include "loop.h"

enum {
    STRIP_ROWS = 64 /* few enough that their cache lines last, if A is transposed */
};

BLAS_INLINE blas_scalar load_input(brim_type type, blas_input input, int64_t row, int64_t column) {
    const int64_t index = is_transposed(input) ? row * input.ld + column : row + column * input.ld;
    const blas_scalar x = load_scalar(type, input.data, index);
    return is_conjugated(type, input) ? (blas_scalar){x.real, -x.imaginary} : x;
}

BLAS_INLINE void store_scalar(brim_type type, void *data, int64_t index, blas_scalar x) {
    const double parts[] = {x.real, x.imaginary};
    const int count = is_complex(type) ? 2 : 1;
    for (int part = 0; part < count; part++) {
        if (is_single(type))
            ((float *)data)[index * count + part] = (float)parts[part];
        else
            ((double *)data)[index * count + part] = parts[part];
    }
}

/* Parts that are zero are left out, lest they meet an infinity. */
BLAS_INLINE void add_product(brim_type type, blas_scalar x, blas_scalar y, blas_scalar *sum) {
    sum->real += x.real * y.real;
    if (is_complex(type))
        sum->imaginary += x.real * y.imaginary;
    if (x.imaginary != 0) {
        sum->real -= x.imaginary * y.imaginary;
        sum->imaginary += x.imaginary * y.real;
    }
}

BLAS_INLINE void multiply_strip(brim_type type, const blas_call *call, int64_t first_row,
                                int64_t column) {
    const int64_t rows = call->m - first_row < STRIP_ROWS ? call->m - first_row : STRIP_ROWS;
    const int64_t depth = is_zero(call->alpha) ? 0 : call->k;
    blas_scalar sums[STRIP_ROWS] = {{0}};
    for (int64_t step = 0; step < depth; step++) {
        const blas_scalar b = load_input(type, call->b, step, column);
        for (int64_t row = 0; row < rows; row++)
            add_product(type, load_input(type, call->a, first_row + row, step), b, &sums[row]);
    }
    for (int64_t row = 0; row < rows; row++) {
        const int64_t index = first_row + row + column * call->ldc;
        blas_scalar result = {0};
        if (depth > 0)
            add_product(type, call->alpha, sums[row], &result);
        if (!is_zero(call->beta))
            add_product(type, call->beta, load_scalar(type, call->c, index), &result);
        store_scalar(type, call->c, index, result);
    }
}

void brim_blas_loop(const blas_call *call) {
    for (int64_t row = 0; row < call->m; row += STRIP_ROWS)
        for (int64_t column = 0; column < call->n; column++)
            multiply_strip(call->type, call, row, column);
}
