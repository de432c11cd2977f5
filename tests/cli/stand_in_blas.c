/*
 * A plain BLAS for brim bench to load. -DFORTRAN gives sgemm_ and cgemm_ under BLIS's name, -DDNNL
 * gives dnnl_sgemm, and neither gives cblas_sgemm. -DWRONG=x adds x to every element, and with
 * -DSLOW_M=m a product of that many rows moves the clock of skipping_clock.c on.
 */
#include <complex.h>
#include <stdbool.h>
#include <stdint.h>

#ifndef WRONG
#define WRONG 0
#endif

void skip_seconds(int seconds);

static float complex get(const float *x, int parts, int64_t index) {
    return parts == 2 ? x[2 * index] + x[2 * index + 1] * I : x[index];
}

/* Column-major, with alpha 1 and beta 0, which is all that the command asks for. */
static void multiply(int parts, bool trans_a, bool trans_b, int64_t m, int64_t n, int64_t k,
                     const float *a, int64_t lda, const float *b, int64_t ldb, float *c,
                     int64_t ldc) {
#ifdef SLOW_M
    if (m == SLOW_M)
        skip_seconds(1000);
#endif
    for (int64_t column = 0; column < n; column++) {
        for (int64_t row = 0; row < m; row++) {
            float complex sum = WRONG;
            for (int64_t step = 0; step < k; step++)
                sum += get(a, parts, trans_a ? row * lda + step : step * lda + row) *
                       get(b, parts, trans_b ? step * ldb + column : column * ldb + step);
            for (int part = 0; part < parts; part++)
                c[parts * (column * ldc + row) + part] = part ? cimagf(sum) : crealf(sum);
        }
    }
}

#if defined FORTRAN

#define DEFINE_GEMM(name, parts)                                                                   \
    void name(const char *trans_a, const char *trans_b, const int *m, const int *n, const int *k,  \
              const float *alpha, const float *a, const int *lda, const float *b, const int *ldb,  \
              const float *beta, float *c, const int *ldc) {                                       \
        if (get(alpha, parts, 0) == 1 && get(beta, parts, 0) == 0)                                 \
            multiply(parts, *trans_a == 'T', *trans_b == 'T', *m, *n, *k, a, *lda, b, *ldb, c,     \
                     *ldc);                                                                        \
    }

DEFINE_GEMM(sgemm_, 1)
DEFINE_GEMM(cgemm_, 2)

const char *bli_info_get_version_str(void) {
    return "0.1";
}

#elif defined DNNL

int dnnl_sgemm(char trans_a, char trans_b, int64_t m, int64_t n, int64_t k, float alpha,
               const float *a, int64_t lda, const float *b, int64_t ldb, float beta, float *c,
               int64_t ldc) {
    if (alpha == 1 && beta == 0) /* row-major */
        multiply(1, trans_b == 'T', trans_a == 'T', n, m, k, b, ldb, a, lda, c, ldc);
    return 0;
}

const int *dnnl_version(void) {
    static const int numbers[] = {3, 2, 1};
    return numbers;
}

#else

enum {
    COLUMN_MAJOR = 102,
    TRANSPOSE = 112
};

void cblas_sgemm(int layout, int trans_a, int trans_b, int m, int n, int k, float alpha,
                 const float *a, int lda, const float *b, int ldb, float beta, float *c, int ldc) {
    if (layout == COLUMN_MAJOR && alpha == 1 && beta == 0)
        multiply(1, trans_a == TRANSPOSE, trans_b == TRANSPOSE, m, n, k, a, lda, b, ldb, c, ldc);
}

#endif
