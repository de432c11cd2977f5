/* The microkernels that add outer products, one for each size of register tile. */
#ifndef BRIM_GEMM_CPU_KERNELS_MULTIPLY_H
#define BRIM_GEMM_CPU_KERNELS_MULTIPLY_H

#include "gemm/cpu/kernels/access.h"
#include "gemm/cpu/kernels/sizes.h"

typedef vector register_tile[TILE_ROWS][TILE_VECTORS];

#define EACH_SUM(row, v, rows, vectors)                                                            \
    UNROLLED for (int64_t row = 0; (row) < (rows); (row)++)                                        \
        UNROLLED for (int64_t v = 0; (v) < (vectors); (v)++)

#ifdef BF16_PAIRS
#define multiply_add_words multiply_add_pairs
#else
#define multiply_add_words multiply_add
#endif

/* Where the next step reads. */
typedef struct k_cursor {
    const char *a;
    int64_t a_step_bytes;
    line_offsets a_rows;
    const char *b;
    int64_t b_step_bytes;
} k_cursor;

/* Adds the outer product of a column of A and a row of B, of whose last vector `lanes` exist. */
KERNEL_INLINE void multiply_step(register_tile sums, int64_t rows, int64_t vectors, k_cursor *at,
                                 bool masked, int lanes) {
    vector b_row[TILE_VECTORS];
    UNROLLED
    for (int64_t v = 0; v < vectors; v++) {
        const char *from = at->b + v * VECTOR_BYTES;
        b_row[v] = masked && v == vectors - 1 ? load_first((const loose_real *)from, lanes)
                                              : load_vector(from);
    }
    UNROLLED
    for (int64_t row = 0; row < rows; row++) {
        real word;
        memcpy(&word, line_at(at->a, at->a_rows, row), sizeof word);
        UNROLLED
        for (int64_t v = 0; v < vectors; v++)
            sums[row][v] = multiply_add_words(broadcast(word), b_row[v], sums[row][v]);
    }
    at->a += at->a_step_bytes;
    at->b += at->b_step_bytes;
    /* Compilers would give each row a pointer, and run out of registers. */
    __asm__("" : "+r"(at->a), "+r"(at->b));
}

KERNEL_INLINE void multiply_steps(register_tile sums, int64_t rows, int64_t vectors,
                                  cpu_micro_tile *tile, bool masked) {
    k_cursor at = {tile->a.data, tile->a.column_bytes, offsets_of(tile->a.row_bytes, rows), tile->b,
                   tile->b_stride_bytes};
    const int lanes = tile->b_lanes;
    uintptr_t ahead = tile->fetch.next;
    for (int64_t left = tile->steps; left > 0;) {
        int64_t steps = begin_round(&tile->fetch, &ahead, left);
        left -= steps;
        do
            multiply_step(sums, rows, vectors, &at, masked, lanes);
        while (--steps);
    }
    tile->fetch.next = ahead;
}

/* The operations are those of the whole epilogue, so the bits are too. */
KERNEL_INLINE void finish_tile(register_tile sums, int64_t rows, int64_t vectors,
                               const cpu_micro_tile *tile) {
    const int lanes = tile->d_lanes;
    const char *earlier = tile->earlier;
    if (earlier) {
        EACH_SUM (row, v, rows, vectors)
            sums[row][v] += load_vector(earlier + (row * vectors + v) * VECTOR_BYTES);
    }
    if (tile->alpha != 1) {
        const vector alpha = broadcast((real)tile->alpha);
        EACH_SUM (row, v, rows, vectors)
            sums[row][v] *= alpha;
    }
    const char *c = tile->c;
    if (c) {
        const vector beta = broadcast((real)tile->beta);
        EACH_SUM (row, v, rows, vectors) {
            const char *from = c + row * tile->c_row_bytes + v * VECTOR_BYTES;
            const vector x =
                v < vectors - 1 ? load_vector(from) : load_first((const loose_real *)from, lanes);
            sums[row][v] = multiply_add(beta, x, sums[row][v]);
        }
    }
    char *d = tile->d;
    const int64_t row_bytes = tile->d_row_bytes;
    if (lanes == LANES) {
        EACH_SUM (row, v, rows, vectors)
            store_vector(d + row * row_bytes + v * VECTOR_BYTES, sums[row][v]);
        return;
    }
    EACH_SUM (row, v, rows, vectors) {
        char *to = d + row * row_bytes + v * VECTOR_BYTES;
        if (v < vectors - 1)
            store_vector(to, sums[row][v]);
        else
            store_first((real *)to, sums[row][v], lanes);
    }
}

KERNEL_INLINE void multiply_tile(cpu_micro_tile *tile, int64_t rows, int64_t vectors) {
    register_tile sums;
    EACH_SUM (row, v, rows, vectors)
        sums[row][v] = broadcast(0);
    if (tile->b_lanes == LANES)
        multiply_steps(sums, rows, vectors, tile, false);
    else
        multiply_steps(sums, rows, vectors, tile, true);
    finish_tile(sums, rows, vectors, tile);
}

#define DEFINE_MULTIPLY(rows, vectors)                                                             \
    KERNEL_FUNCTION void multiply_##rows##x##vectors(cpu_micro_tile *tile) {                       \
        multiply_tile(tile, rows, vectors);                                                        \
    }
#define LIST_MULTIPLY(rows, vectors) [(rows)-1][(vectors)-1] = multiply_##rows##x##vectors,

EACH_SIZE(DEFINE_MULTIPLY, TILE_ROWS, TILE_VECTORS)
static const cpu_microkernels multiply_kernels = {
    EACH_SIZE(LIST_MULTIPLY, TILE_ROWS, TILE_VECTORS)};

#endif
