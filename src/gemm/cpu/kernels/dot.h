/*
 * The microkernels that take dot products, for operands that are both adjacent along K. Neither is
 * packed, and no lane idles however few the rows and columns, but each sum ends in a reduction.
 */
#ifndef BRIM_GEMM_CPU_KERNELS_DOT_H
#define BRIM_GEMM_CPU_KERNELS_DOT_H

#include "gemm/cpu/kernels/access.h"
#include "gemm/cpu/kernels/sizes.h"

KERNEL_INLINE vector load_line(const char *from, bool masked, int lanes) {
    return pinned(masked ? load_first((const loose_real *)from, lanes) : load_vector(from));
}

/* Where the next step reads an operand's lines. */
typedef struct line_cursor {
    const char *first;
    line_offsets offsets;
} line_cursor;

KERNEL_INLINE void dot_step(vector *sums, int64_t rows, int64_t columns, line_cursor a,
                            line_cursor b, bool masked, int lanes) {
    vector a_lines[DOT_ROWS];
    UNROLLED
    for (int64_t row = 0; row < rows; row++)
        a_lines[row] = load_line(line_at(a.first, a.offsets, row), masked, lanes);
    UNROLLED
    for (int64_t column = 0; column < columns; column++) {
        const vector b_line = load_line(line_at(b.first, b.offsets, column), masked, lanes);
        UNROLLED
        for (int64_t row = 0; row < rows; row++)
            sums[row * columns + column] =
                multiply_add(a_lines[row], b_line, sums[row * columns + column]);
    }
}

/* Lane i of the result is the sum of the lanes of x[i]. Each round halves the vectors. */
KERNEL_INLINE vector reduce_each(vector *x, int64_t count) {
    UNROLLED
    for (int round = 1; round <= __builtin_ctz(LANES); round++) {
        const int64_t half = LANES >> round;
        UNROLLED
        for (int64_t index = 0; index < LANES / 2; index++) {
            if (index < half && index < count) {
                vector pair[2];
                interleave(x[index], index + half < count ? x[index + half] : broadcast(0), pair);
                x[index] = pair[0] + pair[1];
            }
        }
    }
    return x[0];
}

KERNEL_INLINE void dot_steps(vector *sums, int64_t rows, int64_t columns, cpu_micro_tile *tile) {
    line_cursor a = {tile->a.data, offsets_of(tile->a.row_bytes, rows)};
    line_cursor b = {tile->b, offsets_of(tile->b_stride_bytes, columns)};
    uintptr_t ahead = tile->fetch.next;
    for (int64_t left = tile->steps >> __builtin_ctz(LANES); left > 0;) {
        int64_t steps = begin_round(&tile->fetch, &ahead, left);
        left -= steps;
        do {
            dot_step(sums, rows, columns, a, b, false, LANES);
            a.first += VECTOR_BYTES;
            b.first += VECTOR_BYTES;
            __asm__("" : "+r"(a.first), "+r"(b.first)); /* as in multiply.h */
        } while (--steps);
    }
    tile->fetch.next = ahead;
    const int lanes = (int)(tile->steps & (LANES - 1));
    if (lanes > 0)
        dot_step(sums, rows, columns, a, b, true, lanes);
}

KERNEL_INLINE void dot_tile(cpu_micro_tile *tile, int64_t rows, int64_t columns) {
    vector sums[DOT_ROWS * DOT_COLUMNS];
    char *carried = tile->carried;
    UNROLLED
    for (int64_t index = 0; index < rows * columns; index++)
        sums[index] = carried ? load_vector(carried + index * VECTOR_BYTES) : broadcast(0);
    dot_steps(sums, rows, columns, tile);
    if (!tile->d) {
        UNROLLED
        for (int64_t index = 0; index < rows * columns; index++)
            store_vector(carried + index * VECTOR_BYTES, sums[index]);
        return;
    }
    UNROLLED
    for (int64_t first = 0; first < rows * columns; first += LANES) {
        vector x = reduce_each(&sums[first], lanes_for(rows * columns - first));
        if (tile->earlier)
            x += load_vector(tile->earlier + first * REAL_BYTES);
        store_vector(tile->d + first * REAL_BYTES, x);
    }
}

#define DEFINE_DOT(rows, columns)                                                                  \
    KERNEL_FUNCTION void dot_##rows##x##columns(cpu_micro_tile *tile) {                            \
        dot_tile(tile, rows, columns);                                                             \
    }
#define LIST_DOT(rows, columns) [(rows)-1][(columns)-1] = dot_##rows##x##columns,

EACH_SIZE(DEFINE_DOT, DOT_ROWS, DOT_COLUMNS)
static const cpu_microkernels dot_kernels = {EACH_SIZE(LIST_DOT, DOT_ROWS, DOT_COLUMNS)};

#endif
