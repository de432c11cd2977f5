/*
 * The loops of one instruction set, for the compiler to vectorise. The source fixes their order of
 * operations, in lanes that fill a cache line. Define TARGET, VECTOR_BYTES and KERNELS first.
 */
#ifndef BRIM_PARALLEL_CPU_KERNELS_LOOPS_H
#define BRIM_PARALLEL_CPU_KERNELS_LOOPS_H

#include "parallel/cpu/kernel.h"
#include "parallel/text/prelude.h"

/* NOLINTBEGIN(bugprone-macro-parentheses,misc-redundant-expression): types, and tests for NaN */
enum {
    LINE_BYTES = 64,
    STREAMS = 8,
    RUN = 8,     /* a scan's only chain of dependent steps has a link for each run */
    SEARCH = 64, /* values that are compared between two branches */
};

/* The operators, lane by lane. C has no conditional on vectors. */
#define CHOOSE(mask, yes, no)                                                                      \
    (__typeof__(no))(((mask) & (__typeof__(mask))(yes)) | (~(mask) & (__typeof__(mask))(no)))
#define VECTOR_MIN(a, b) CHOOSE(((b) < (a)) | ((b) != (b)), b, a)
#define VECTOR_MAX(a, b) CHOOSE(((b) > (a)) | ((b) != (b)), b, a)
#define VECTOR_SUM BRIM_SUM
#define VECTOR_PRODUCT BRIM_PRODUCT
#define VECTOR_AND BRIM_AND
#define VECTOR_OR BRIM_OR
#define VECTOR_XOR BRIM_XOR
#define UNROLLED _Pragma("GCC unroll 16")

/* Combines the halves of an array until its first element holds all. */
#define HALVE(array, count, COMBINE)                                                               \
    UNROLLED for (int half = (count) / 2; half > 0; half /= 2)                                     \
        UNROLLED for (int k = 0; k < half; k++) array[k] = COMBINE(array[k], array[k + half])

/*
 * Reads a line from each of STREAMS parts in turn, and prefetches the next block alike. A full
 * block's parts are pages, and eight pages at once arrive about a third faster than one. The
 * benchmark of reductions shows that.
 */
#define REDUCE(T, OP)                                                                              \
    static TARGET void reduce_##T##_##OP(void *result, const void *values, int64_t count) {        \
        typedef T vector                                                                           \
            __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(T)), may_alias));             \
        enum {                                                                                     \
            LANES = LINE_BYTES / sizeof(T),                                                        \
            VECTORS = LINE_BYTES / VECTOR_BYTES                                                    \
        };                                                                                         \
        const T *x = values;                                                                       \
        const int64_t part = count / STREAMS / LANES * LANES;                                      \
        vector lanes[VECTORS] = {0};                                                               \
        for (int64_t i = 0; i < part; i += LANES) {                                                \
            UNROLLED for (int s = 0; s < STREAMS; s++)                                             \
                __builtin_prefetch((void *)((uintptr_t)&x[s * part + i] + BLOCK_BYTES), 0, 2);     \
            UNROLLED for (int j = 0; j < VECTORS; j++) {                                           \
                vector read[STREAMS];                                                              \
                UNROLLED for (int s = 0; s < STREAMS; s++) read[s] =                               \
                    ((const vector *)&x[s * part + i])[j];                                         \
                HALVE(read, STREAMS, VECTOR_##OP);                                                 \
                if (i > 0)                                                                         \
                    read[0] = VECTOR_##OP(lanes[j], read[0]);                                      \
                lanes[j] = read[0];                                                                \
            }                                                                                      \
        }                                                                                          \
        HALVE(lanes, VECTORS, VECTOR_##OP);                                                        \
        T last[LANES / VECTORS];                                                                   \
        *(vector *)last = lanes[0];                                                                \
        HALVE(last, LANES / VECTORS, BRIM_##OP);                                                   \
        T total = part > 0 ? last[0] : x[0];                                                       \
        for (int64_t i = part > 0 ? STREAMS * part : 1; i < count; i++)                            \
            total = BRIM_##OP(total, x[i]);                                                        \
        *(T *)result = total;                                                                      \
    }

/* A run's total joins those of this call first, as the carry may dwarf it. */
#define SCAN(T, OP)                                                                                \
    static inline TARGET __attribute__((always_inline))                                            \
    T run_##T##_##OP(T *y, const T *x, int count, T base, bool exclusive) {                        \
        T sum = x[0];                                                                              \
        y[0] = exclusive ? base : BRIM_##OP(base, sum);                                            \
        for (int j = 1; j < count; j++) {                                                          \
            const T before = sum;                                                                  \
            sum = BRIM_##OP(sum, x[j]);                                                            \
            const T prefix = exclusive ? before : sum;                                             \
            y[j] = BRIM_##OP(base, prefix);                                                        \
        }                                                                                          \
        return sum;                                                                                \
    }                                                                                              \
    static TARGET void scan_##T##_##OP(void *to, const void *from, int64_t count, void *carry,     \
                                       bool exclusive) {                                           \
        const T start = *(T *)carry;                                                               \
        const T *x = from;                                                                         \
        T *y = to;                                                                                 \
        int64_t i = (count - 1) % RUN + 1;                                                         \
        T total = run_##T##_##OP(y, x, (int)i, start, exclusive);                                  \
        for (; i < count; i += RUN) {                                                              \
            const T base = BRIM_##OP(start, total);                                                \
            const T sum = exclusive ? run_##T##_##OP(y + i, x + i, RUN, base, true)                \
                                    : run_##T##_##OP(y + i, x + i, RUN, base, false);              \
            total = BRIM_##OP(total, sum);                                                         \
        }                                                                                          \
        *(T *)carry = BRIM_##OP(start, total);                                                     \
    }

#define FOLD(T, OP)                                                                                \
    static TARGET void fold_##T##_##OP(void *left, const void *right, int64_t rows,                \
                                       int64_t width) {                                            \
        T *restrict a = left;                                                                      \
        const T *restrict b = right;                                                               \
        for (int64_t row = 0; row < rows; row++, b += width)                                       \
            for (int64_t j = 0; j < width; j++)                                                    \
                a[j] = BRIM_##OP(a[j], b[j]);                                                      \
    }

/* Finds the best value, and then its first place. */
#define REDUCE_INDEXED(T, OP)                                                                      \
    static TARGET void reduce_##T##_ARG##OP(void *result, const void *values, int64_t count) {     \
        const T *x = values;                                                                       \
        T best;                                                                                    \
        reduce_##T##_##OP(&best, x, count);                                                        \
        int64_t i = 0;                                                                             \
        for (; i + SEARCH < count; i += SEARCH) {                                                  \
            int found = 0;                                                                         \
            for (int j = 0; j < SEARCH; j++)                                                       \
                found |= (x[i + j] == best) | (x[i + j] != x[i + j]);                              \
            if (found)                                                                             \
                break;                                                                             \
        }                                                                                          \
        while (i < count - 1 && x[i] != best && x[i] == x[i])                                      \
            i++;                                                                                   \
        *(pair_##T *)result = (pair_##T){i, x[i]};                                                 \
    }                                                                                              \
    FOLD(pair_##T, ARG##OP)

#define LOOPS(T, OP) REDUCE(T, OP) SCAN(T, OP) FOLD(T, OP)
#define ARITHMETIC(T) LOOPS(T, SUM) LOOPS(T, PRODUCT)
#define BITWISE(T) LOOPS(T, AND) LOOPS(T, OR) LOOPS(T, XOR)
#define ORDER(T)                                                                                   \
    typedef struct pair_##T {                                                                      \
        int64_t index;                                                                             \
        T value;                                                                                   \
    } pair_##T;                                                                                    \
    LOOPS(T, MIN) LOOPS(T, MAX) REDUCE_INDEXED(T, MIN) REDUCE_INDEXED(T, MAX)

#define CONVERT(name, To, From, function)                                                          \
    static TARGET void name(void *to, const void *from, int64_t count) {                           \
        for (int64_t i = 0; i < count; i++)                                                        \
            ((To *restrict)to)[i] = function(((const From *restrict)from)[i]);                     \
    }
#define WIDEN_INTEGER(T)                                                                           \
    CONVERT(T##_to_32, uint32_t, T, (uint32_t)) CONVERT(T##_to_64, uint64_t, T, (uint64_t))

/* clang-format off */
ORDER(float)    ARITHMETIC(float)
ORDER(double)   ARITHMETIC(double)
ORDER(int32_t)
ORDER(int64_t)
ORDER(uint32_t) ARITHMETIC(uint32_t) BITWISE(uint32_t)
ORDER(uint64_t) ARITHMETIC(uint64_t) BITWISE(uint64_t)

WIDEN_INTEGER(int8_t) WIDEN_INTEGER(uint8_t) WIDEN_INTEGER(int16_t) WIDEN_INTEGER(uint16_t)
CONVERT(int32_t_to_64, uint64_t, int32_t, (uint64_t))
CONVERT(uint32_t_to_64, uint64_t, uint32_t, (uint64_t))
CONVERT(float_to_64, double, float, (double))
CONVERT(from_fp16, float, uint16_t, brim_from_fp16)
CONVERT(from_bf16, float, uint16_t, brim_from_bf16)
CONVERT(to_fp16, uint16_t, float, brim_to_fp16)
CONVERT(to_bf16, uint16_t, float, brim_to_bf16)
CONVERT(to_8, uint8_t, uint32_t, (uint8_t))
CONVERT(to_16, uint16_t, uint32_t, (uint16_t))

#define ROW(T, OP) [BRIM_OPERATOR_##OP] = {reduce_##T##_##OP, scan_##T##_##OP, fold_##T##_##OP}
#define INDEXED_ROW(T, OP) [BRIM_OPERATOR_##OP] = {reduce_##T##_##OP, NULL, fold_pair_##T##_##OP}
#define ORDER_ROWS(T) ROW(T, MIN), ROW(T, MAX), INDEXED_ROW(T, ARGMIN), INDEXED_ROW(T, ARGMAX)
#define REAL_ROWS(T) ORDER_ROWS(T), ROW(T, SUM), ROW(T, PRODUCT)
#define UNSIGNED_ROWS(T) REAL_ROWS(T), ROW(T, AND), ROW(T, OR), ROW(T, XOR)

const cpu_parallel_kernels KERNELS = {
    .operators = {
        [BRIM_TYPE_FP32] = {REAL_ROWS(float)},
        [BRIM_TYPE_FP64] = {REAL_ROWS(double)},
        [BRIM_TYPE_INT32] = {ORDER_ROWS(int32_t)},
        [BRIM_TYPE_INT64] = {ORDER_ROWS(int64_t)},
        [BRIM_TYPE_UINT32] = {UNSIGNED_ROWS(uint32_t)},
        [BRIM_TYPE_UINT64] = {UNSIGNED_ROWS(uint64_t)},
    },
    .widen = {
        [BRIM_TYPE_FP16] = {from_fp16},
        [BRIM_TYPE_BF16] = {from_bf16},
        [BRIM_TYPE_FP32] = {NULL, float_to_64},
        [BRIM_TYPE_INT8] = {int8_t_to_32, int8_t_to_64},
        [BRIM_TYPE_INT16] = {int16_t_to_32, int16_t_to_64},
        [BRIM_TYPE_INT32] = {NULL, int32_t_to_64},
        [BRIM_TYPE_UINT8] = {uint8_t_to_32, uint8_t_to_64},
        [BRIM_TYPE_UINT16] = {uint16_t_to_32, uint16_t_to_64},
        [BRIM_TYPE_UINT32] = {NULL, uint32_t_to_64},
    },
    .narrow = {
        [BRIM_TYPE_FP16] = to_fp16, [BRIM_TYPE_BF16] = to_bf16,
        [BRIM_TYPE_INT8] = to_8,    [BRIM_TYPE_UINT8] = to_8,
        [BRIM_TYPE_INT16] = to_16,  [BRIM_TYPE_UINT16] = to_16,
    },
};
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses,misc-redundant-expression) */

#endif
