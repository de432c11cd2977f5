/* Makes rows of the catalogue from the instruction set's header that was included before it. */
#ifndef BRIM_GEMM_CPU_KERNELS_ROW_H
#define BRIM_GEMM_CPU_KERNELS_ROW_H

#include "gemm/cpu/kernels/epilogue.h"
#include "gemm/cpu/kernels/multiply.h"
#include "gemm/cpu/kernels/pack.h"

enum {
    /* Deeper slices revisit their sums less often, but are narrower in the same cache, and so read
     * A more often. Time 2048^3 to tune it. Under batch invariance it sets the order of summation.
     */
    SLICE_STEPS = BY_TYPE(256, 192),
    DOT_SLICE_STEPS = 32768 / REAL_BYTES, /* memory is fastest in runs of many pages */
    LANE_BITS = __builtin_ctz(LANES),
};

_Static_assert(sizeof(register_tile) <= CPU_MAX_TILE_BYTES, "a register tile must fit its buffer");

#define DEFINE_FORMAT(name, format)                                                                \
    KERNEL_FUNCTION cpu_matrix pack_a_##name(cpu_matrix a, int64_t rows, int64_t depth,            \
                                             char *packed) {                                       \
        return pack_a_as(format, a, rows, depth, packed);                                          \
    }                                                                                              \
    KERNEL_FUNCTION void pack_b_##name(cpu_matrix b, int64_t depth, int64_t columns,               \
                                       cpu_conjugation conjugate, char *packed) {                  \
        pack_b_as(format, b, depth, columns, conjugate, packed);                                   \
    }                                                                                              \
    KERNEL_FUNCTION void store_##name(cpu_matrix sums, int64_t rows, int64_t columns,              \
                                      const cpu_output *output) {                                  \
        store_as(format, sums, rows, columns, output);                                             \
    }

#define ANY_ROW                                                                                    \
    .isa = ISA, .fused = ISA != CPU_ISA_PORTABLE, .word_bytes = REAL_BYTES, .lanes = LANES,        \
    .step_seconds = STEP_SECONDS, .add = add

/* An element has `parts` words in a sum. */
#define OUTER_ROW(title, name, kind, type, bytes, parts, depth)                                    \
    &(const cpu_kernel) {                                                                          \
        .row =                                                                                     \
            {title, 1U << (type), TILE_ROWS, TILE_COLUMNS / (parts), depth, BRIM_PRECISION_FULL},  \
        ANY_ROW, .format = (kind), .input_bytes = (bytes), .sum_bytes = (parts)*REAL_BYTES,        \
        .column_bits = LANE_BITS + 1 - (parts), .multiply = &multiply_kernels,                     \
        .pack_a = pack_a_##name, .pack_b = pack_b_##name, .store = store_##name                    \
    }

#ifdef BF16_PAIRS

DEFINE_FORMAT(pairs, CPU_BF16_PAIRS)
#define BF16_PAIRS_ROW(title)                                                                      \
    OUTER_ROW(title, pairs, CPU_BF16_PAIRS, BRIM_TYPE_BF16, 2, 1, 2 * SLICE_STEPS)

#else

#include "gemm/cpu/kernels/dot.h"

#define REAL_TYPE BY_TYPE(BRIM_TYPE_FP32, BRIM_TYPE_FP64)

DEFINE_FORMAT(plain, CPU_PLAIN)
#define PLAIN_ROW(title) OUTER_ROW(title, plain, CPU_PLAIN, REAL_TYPE, REAL_BYTES, 1, SLICE_STEPS)

DEFINE_FORMAT(complex, CPU_COMPLEX)
#define COMPLEX_ROW(title)                                                                         \
    OUTER_ROW(title, complex, CPU_COMPLEX,                                                         \
              BY_TYPE(BRIM_TYPE_COMPLEX_FP32, BRIM_TYPE_COMPLEX_FP64), 2 * REAL_BYTES, 2,          \
              SLICE_STEPS / 2)

#if REAL_BITS == 32
DEFINE_FORMAT(bf16, CPU_BF16)
DEFINE_FORMAT(fp16, CPU_FP16)
#define BF16_ROW(title) OUTER_ROW(title, bf16, CPU_BF16, BRIM_TYPE_BF16, 2, 1, SLICE_STEPS)
#define FP16_ROW(title) OUTER_ROW(title, fp16, CPU_FP16, BRIM_TYPE_FP16, 2, 1, SLICE_STEPS)
#endif

KERNEL_FUNCTION cpu_matrix pack_a_dot(cpu_matrix a, int64_t rows, int64_t depth, char *packed) {
    return pack_lines(CPU_PLAIN, a, rows, depth, packed);
}

KERNEL_FUNCTION void pack_b_dot(cpu_matrix b, int64_t depth, int64_t columns,
                                cpu_conjugation conjugate, char *packed) {
    (void)conjugate;
    pack_a_dot(cpu_transposed(b), columns, depth, packed);
}

#define DOT_ROW(title)                                                                             \
    &(const cpu_kernel) {                                                                          \
        .row = {title,       1U << REAL_TYPE, DOT_ROWS,                                            \
                DOT_COLUMNS, DOT_SLICE_STEPS, BRIM_PRECISION_FULL},                                \
        ANY_ROW, .dot = true, .input_bytes = REAL_BYTES, .sum_bytes = REAL_BYTES,                  \
        .multiply = &dot_kernels, .pack_a = pack_a_dot, .pack_b = pack_b_dot, .store = store_plain \
    }

#endif
#endif
