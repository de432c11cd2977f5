/* The exported names, and the short path that small products take. */
#include "general.h"

BLAS_INLINE bool multiply_if_small(blas_call call) {
    brim_queue *queue = atomic_load_explicit(&brim_blas_quiet_queue, memory_order_acquire);
    if (!queue || !is_small(call.m) || !is_small(call.n) || !is_small(call.k) ||
        is_zero(call.alpha) || first_bad_argument(call) != ARGUMENT_NONE)
        return false;
    const brim_gemm_problem problem = problem_of(as_column_major(call));
    const brim_gemm_operands operands = operands_of(as_column_major(call));
    return brim_gemm(queue, &problem, &operands) == BRIM_OK;
}

BLAS_INLINE void gemm(blas_call call) {
    if (__builtin_expect(multiply_if_small(call), true))
        return;
    const blas_call in_memory = call; /* so that the short path need not store it */
    brim_blas_general_gemm(&in_memory);
}

BLAS_INLINE int transpose_of(char letter) {
    switch (letter | ('a' - 'A')) {
    case 'n':
        return BLAS_NO_TRANSPOSE;
    case 't':
        return BLAS_TRANSPOSE;
    case 'c':
        return BLAS_CONJUGATE_TRANSPOSE;
    default:
        return 0;
    }
}

/* Fortran also passes the lengths of the two strings, last. C callers often do not. */
#define FORTRAN_GEMM(name, integer, element_type)                                                  \
    BRIM_API void name(const char *transpose_a, const char *transpose_b, const integer *m,         \
                       const integer *n, const integer *k, const void *alpha, const void *a,       \
                       const integer *lda, const void *b, const integer *ldb, const void *beta,    \
                       void *c, const integer *ldc) {                                              \
        gemm((blas_call){.symbol = #name,                                                          \
                         .is_cblas = false,                                                        \
                         .type = (element_type),                                                   \
                         .layout = BLAS_COLUMN_MAJOR,                                              \
                         .m = *m,                                                                  \
                         .n = *n,                                                                  \
                         .k = *k,                                                                  \
                         .alpha = load_scalar(element_type, alpha, 0),                             \
                         .beta = load_scalar(element_type, beta, 0),                               \
                         .a = {a, *lda, transpose_of(*transpose_a)},                               \
                         .b = {b, *ldb, transpose_of(*transpose_b)},                               \
                         .c = c,                                                                   \
                         .ldc = *ldc});                                                            \
    }

/* CBLAS passes a real scalar by value, and a complex one by address. */
#define BY_VALUE(scalar) (&(scalar))
#define BY_ADDRESS(scalar) (scalar)

#define CBLAS_GEMM(name, integer, element_type, scalar, address_of)                                \
    BRIM_API void name(int order, int transpose_a, int transpose_b, integer m, integer n,          \
                       integer k, scalar alpha, const void *a, integer lda, const void *b,         \
                       integer ldb, scalar beta, void *c, integer ldc) {                           \
        gemm((blas_call){.symbol = #name,                                                          \
                         .is_cblas = true,                                                         \
                         .type = (element_type),                                                   \
                         .layout = order,                                                          \
                         .m = m,                                                                   \
                         .n = n,                                                                   \
                         .k = k,                                                                   \
                         .alpha = load_scalar(element_type, address_of(alpha), 0),                 \
                         .beta = load_scalar(element_type, address_of(beta), 0),                   \
                         .a = {a, lda, transpose_a},                                               \
                         .b = {b, ldb, transpose_b},                                               \
                         .c = c,                                                                   \
                         .ldc = ldc});                                                             \
    }

#define FORTRAN_FAMILY(prefix, integer)                                                            \
    FORTRAN_GEMM(prefix##sgemm_, integer, BRIM_TYPE_FP32)                                          \
    FORTRAN_GEMM(prefix##dgemm_, integer, BRIM_TYPE_FP64)                                          \
    FORTRAN_GEMM(prefix##cgemm_, integer, BRIM_TYPE_COMPLEX_FP32)                                  \
    FORTRAN_GEMM(prefix##zgemm_, integer, BRIM_TYPE_COMPLEX_FP64)

#define CBLAS_FAMILY(prefix, suffix, integer)                                                      \
    CBLAS_GEMM(prefix##sgemm##suffix, integer, BRIM_TYPE_FP32, float, BY_VALUE)                    \
    CBLAS_GEMM(prefix##dgemm##suffix, integer, BRIM_TYPE_FP64, double, BY_VALUE)                   \
    CBLAS_GEMM(prefix##cgemm##suffix, integer, BRIM_TYPE_COMPLEX_FP32, const void *, BY_ADDRESS)   \
    CBLAS_GEMM(prefix##zgemm##suffix, integer, BRIM_TYPE_COMPLEX_FP64, const void *, BY_ADDRESS)

FORTRAN_FAMILY(, int32_t)
FORTRAN_FAMILY(scipy_, int32_t) /* SciPy's wheels */
CBLAS_FAMILY(cblas_, , int32_t)
CBLAS_FAMILY(cblas_, 64_, int64_t)       /* NumPy 1's wheels */
CBLAS_FAMILY(scipy_cblas_, 64_, int64_t) /* NumPy 2's wheels */
