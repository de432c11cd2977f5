/* The loops that change a type, for loops.h. */
#ifndef BRIM_PARALLEL_CPU_KERNELS_CONVERT_H
#define BRIM_PARALLEL_CPU_KERNELS_CONVERT_H

#include "parallel/cpu/kernel.h"
#include "parallel/text/prelude.h"

#include <string.h>

enum {
    LINE_BYTES = 64,
    PAGE_BYTES = 4096,
    /* A block is read as this many parts at once, which arrive about a third faster than one. The
     * benchmark of reductions shows that. */
    STREAMS = 8,
    STEPS = 16, /* are combined with each other before they join the rest, which loses fewer bits */
};

#define UNROLLED _Pragma("GCC unroll 16")
#define ROLLED _Pragma("GCC unroll 1") /* unrolled first, a short loop would not be vectorised */

/* Into the second-level cache. The address may lie past the array. */
static inline void prefetch(const void *address, int64_t ahead_bytes) {
    __builtin_prefetch((const void *)((uintptr_t)address + (uintptr_t)ahead_bytes), 0, 2);
}

/* A long part is prefetched along itself, and a short one in the next block. */
static inline int64_t distance_ahead(int64_t part_bytes) {
    return part_bytes > 2 * PAGE_BYTES ? PAGE_BYTES / 2 : STREAMS * part_bytes;
}

/* These two fill a vector of floats, as brim_from_bf16 and brim_from_fp16 would. */
typedef uint32_t words __attribute__((vector_size(VECTOR_BYTES)));

static inline TARGET void load_bf16(void *to, const uint16_t *from) {
    const words bits = (words)LOAD_WIDENED(from) << 16;
    memcpy(to, &bits, sizeof bits);
}

static inline TARGET void load_fp16(void *to, const uint16_t *from) {
#ifdef LOAD_FP16
    const words bits = (words)LOAD_FP16(from);
#else
    typedef int32_t integers __attribute__((vector_size(VECTOR_BYTES)));
    typedef float reals __attribute__((vector_size(VECTOR_BYTES)));
    const words given = (words)LOAD_WIDENED(from);
    const integers magnitude = (integers)given & 0x7fff;
    const integers tiny = (integers)(__builtin_convertvector(magnitude, reals) * 0x1p-24f);
    const integers normal = (magnitude << 13) + (112 << 23) + ((magnitude >= 0x7c00) & 112 << 23);
    const integers is_tiny = magnitude < 0x400;
    const words bits = (words)((tiny & is_tiny) | (normal & ~is_tiny)) | (given & 0x8000) << 16;
#endif
    memcpy(to, &bits, sizeof bits);
}

/* NOLINTBEGIN(bugprone-macro-parentheses,bugprone-signed-char-misuse): types, and int8_t */
#define CONVERT(name, To, From, function)                                                          \
    static inline TARGET void name(void *restrict to, const void *restrict from, int64_t count) {  \
        To *y = to;                                                                                \
        const From *x = from;                                                                      \
        ROLLED for (int64_t i = 0; i < count; i++) y[i] = function(x[i]);                          \
    }

/* The same for an input, which comes from memory. */
#define WIDEN(name, To, From, function)                                                            \
    CONVERT(name##_in_turn, To, From, function)                                                    \
    static TARGET void name(void *to, const void *from, int64_t count) {                           \
        enum {                                                                                     \
            LINE = LINE_BYTES / sizeof(From)                                                       \
        };                                                                                         \
        To *y = to;                                                                                \
        const From *x = from;                                                                      \
        int64_t i = 0;                                                                             \
        for (; i + LINE <= count; i += LINE) {                                                     \
            prefetch(x + i, PAGE_BYTES);                                                           \
            name##_in_turn(y + i, x + i, LINE);                                                    \
        }                                                                                          \
        name##_in_turn(y + i, x + i, count - i);                                                   \
    }

/* Integers add up exactly in any order, and a lane of `Sum` holds STEPS steps. */
#define WIDENING_SUM(T, Sum)                                                                       \
    static TARGET void sum_of_##T(void *result, const void *values, int64_t count) {               \
        enum {                                                                                     \
            LINE = LINE_BYTES / sizeof(T)                                                          \
        };                                                                                         \
        const T *x = values;                                                                       \
        const int64_t part = count / STREAMS / LINE * LINE;                                        \
        const int64_t ahead = distance_ahead(part * (int64_t)sizeof(T));                           \
        int64_t total = 0;                                                                         \
        for (int64_t first = 0; first < part; first += STEPS * LINE) {                             \
            Sum lanes[LINE] = {0};                                                                 \
            for (int64_t i = first; i < part && i < first + STEPS * LINE; i += LINE) {             \
                UNROLLED for (int s = 0; s < STREAMS; s++) prefetch(&x[s * part + i], ahead);      \
                ROLLED for (int j = 0; j < LINE; j++) UNROLLED for (int s = 0; s < STREAMS; s++)   \
                    lanes[j] += x[s * part + i + j];                                               \
            }                                                                                      \
            for (int j = 0; j < LINE; j++)                                                         \
                total += lanes[j];                                                                 \
        }                                                                                          \
        for (int64_t i = STREAMS * part; i < count; i++)                                           \
            total += x[i];                                                                         \
        memcpy(result, &total, sizeof total);                                                      \
    }

#define NARROW_INTEGER(T, Sum)                                                                     \
    WIDEN(T##_to_32, uint32_t, T, (uint32_t))                                                      \
    WIDEN(T##_to_64, uint64_t, T, (uint64_t)) WIDENING_SUM(T, Sum)

_Static_assert(INT16_MAX / UINT8_MAX >= STEPS * STREAMS, "a lane of bytes fits 16 bits");

/* clang-format off */
NARROW_INTEGER(int8_t, int16_t)  NARROW_INTEGER(uint8_t, int16_t)
NARROW_INTEGER(int16_t, int32_t) NARROW_INTEGER(uint16_t, int32_t)
WIDEN(int32_t_to_64, uint64_t, int32_t, (uint64_t))   WIDENING_SUM(int32_t, int64_t)
WIDEN(uint32_t_to_64, uint64_t, uint32_t, (uint64_t)) WIDENING_SUM(uint32_t, int64_t)
WIDEN(float_to_64, double, float, (double))
WIDEN(from_fp16, float, uint16_t, brim_from_fp16)
WIDEN(from_bf16, float, uint16_t, brim_from_bf16)
CONVERT(to_fp16, uint16_t, float, brim_to_fp16)
CONVERT(to_bf16, uint16_t, float, brim_to_bf16)
CONVERT(to_8, uint8_t, uint32_t, (uint8_t))
CONVERT(to_16, uint16_t, uint32_t, (uint16_t))
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses,bugprone-signed-char-misuse) */

#endif
