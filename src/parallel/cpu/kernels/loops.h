/*
 * The loops of one instruction set, for the compiler to vectorise. The source fixes their order of
 * operations, in lanes that fill a cache line. Define TARGET, KERNELS, VECTOR_BYTES and
 * LOAD_WIDENED, which loads a vector of 32-bit lanes from 16-bit ones. LOAD_FP16 is optional.
 */
#ifndef BRIM_PARALLEL_CPU_KERNELS_LOOPS_H
#define BRIM_PARALLEL_CPU_KERNELS_LOOPS_H

#include "parallel/cpu/kernels/convert.h"

/* NOLINTBEGIN(bugprone-macro-parentheses,misc-redundant-expression): types, and tests for NaN */
enum {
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

/* Combines the halves of an array until its first element holds all. */
#define HALVE(array, count, COMBINE)                                                               \
    UNROLLED for (int half = (count) / 2; half > 0; half /= 2)                                     \
        UNROLLED for (int k = 0; k < half; k++) array[k] = COMBINE(array[k], array[k + half])

/*
 * Reads from each of STREAMS parts in turn. LOAD fills a vector of T from elements of `From`, and
 * ONE converts a single one.
 */
#define REDUCE_FROM(name, From, LOAD, ONE, T, OP)                                                  \
    static TARGET void name(void *result, const void *values, int64_t count) {                     \
        typedef T vector __attribute__((vector_size(VECTOR_BYTES)));                               \
        enum {                                                                                     \
            LANES = LINE_BYTES / sizeof(T),                                                        \
            WIDTH = VECTOR_BYTES / sizeof(T)                                                       \
        };                                                                                         \
        const From *x = values;                                                                    \
        const int64_t part = count / STREAMS / LANES * LANES;                                      \
        const int64_t ahead = distance_ahead(part * (int64_t)sizeof(From));                        \
        vector lanes[LANES / WIDTH] = {0};                                                         \
        for (int64_t first = 0; first < part; first += STEPS * LANES) {                            \
            vector recent[LANES / WIDTH] = {0};                                                    \
            for (int64_t i = first; i < part && i < first + STEPS * LANES; i += LANES) {           \
                UNROLLED for (int s = 0; s < STREAMS; s++) prefetch(&x[s * part + i], ahead);      \
                UNROLLED for (int j = 0; j < LANES / WIDTH; j++) {                                 \
                    vector read[STREAMS];                                                          \
                    UNROLLED for (int s = 0; s < STREAMS; s++)                                     \
                        LOAD(&read[s], &x[s * part + i + j * WIDTH]);                              \
                    HALVE(read, STREAMS, VECTOR_##OP);                                             \
                    recent[j] = i == first ? read[0] : VECTOR_##OP(recent[j], read[0]);            \
                }                                                                                  \
            }                                                                                      \
            UNROLLED for (int j = 0; j < LANES / WIDTH; j++) lanes[j] =                            \
                first == 0 ? recent[j] : VECTOR_##OP(lanes[j], recent[j]);                         \
        }                                                                                          \
        HALVE(lanes, LANES / WIDTH, VECTOR_##OP);                                                  \
        T last[WIDTH];                                                                             \
        memcpy(last, lanes, sizeof last);                                                          \
        HALVE(last, WIDTH, BRIM_##OP);                                                             \
        T total = part > 0 ? last[0] : ONE(x[0]);                                                  \
        for (int64_t i = part > 0 ? STREAMS * part : 1; i < count; i++)                            \
            total = BRIM_##OP(total, ONE(x[i]));                                                   \
        *(T *)result = total;                                                                      \
    }
#define LOAD_AS_IT_IS(to, from) memcpy(to, from, VECTOR_BYTES)
#define REDUCE(T, OP) REDUCE_FROM(reduce_##T##_##OP, T, LOAD_AS_IT_IS, , T, OP)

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

/* clang-format off */
ORDER(float)    ARITHMETIC(float)
ORDER(double)   ARITHMETIC(double)
ORDER(int32_t)
ORDER(int64_t)
ORDER(uint32_t) ARITHMETIC(uint32_t) BITWISE(uint32_t)
ORDER(uint64_t) ARITHMETIC(uint64_t) BITWISE(uint64_t)

REDUCE_FROM(sum_of_fp16, uint16_t, load_fp16, brim_from_fp16, float, SUM)
REDUCE_FROM(sum_of_bf16, uint16_t, load_bf16, brim_from_bf16, float, SUM)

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
    .widening_sum = {
        [BRIM_TYPE_FP16] = sum_of_fp16,     [BRIM_TYPE_BF16] = sum_of_bf16,
        [BRIM_TYPE_INT8] = sum_of_int8_t,   [BRIM_TYPE_UINT8] = sum_of_uint8_t,
        [BRIM_TYPE_INT16] = sum_of_int16_t, [BRIM_TYPE_UINT16] = sum_of_uint16_t,
        [BRIM_TYPE_INT32] = sum_of_int32_t, [BRIM_TYPE_UINT32] = sum_of_uint32_t,
    },
};
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses,misc-redundant-expression) */

#endif
