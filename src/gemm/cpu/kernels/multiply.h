/* The microkernels, one for each size of register tile. */
#ifndef BRIM_GEMM_CPU_KERNELS_MULTIPLY_H
#define BRIM_GEMM_CPU_KERNELS_MULTIPLY_H

#include "gemm/cpu/kernels/access.h"
#include "runtime/cpu/pool.h"

enum {
    /* Prefetches are spaced out, since a burst of them fills the miss queue and stalls the loop. */
    STEPS_PER_FETCH = 4,
    TILE_LINES = TILE_ROWS * TILE_VECTORS * VECTOR_BYTES / CPU_LINE_BYTES,
};

typedef vector register_tile[TILE_ROWS][TILE_VECTORS];

/* Adds the outer product of a column of A and a row of B. */
KERNEL_INLINE void multiply_step(register_tile sums, int64_t rows, int64_t vectors, const char *a,
                                 int64_t a_row_bytes, const char *b) {
    vector b_row[TILE_VECTORS];
    UNROLLED
    for (int64_t v = 0; v < vectors; v++)
        b_row[v] = load_vector(b + v * VECTOR_BYTES);
    UNROLLED
    for (int64_t row = 0; row < rows; row++) {
        const vector a_element = broadcast(*(const real *)(a + row * a_row_bytes));
        UNROLLED
        for (int64_t v = 0; v < vectors; v++)
            sums[row][v] = multiply_add(a_element, b_row[v], sums[row][v]);
    }
}

KERNEL_INLINE void multiply_tile(const cpu_micro_tile *tile, int64_t rows, int64_t vectors) {
    register_tile sums;
    UNROLLED
    for (int64_t index = 0; index < rows; index++) {
        UNROLLED
        for (int64_t v = 0; v < vectors; v++)
            sums[index][v] = broadcast(0);
    }

    const cpu_matrix a = tile->a;
    const char *a_column = a.data;
    const char *b_row = tile->b;
    const char *kept = tile->earlier ? tile->earlier : tile->sums;
    const char *const b_end = b_row + tile->depth * vectors * VECTOR_BYTES;
    for (int64_t round = 0; b_row != b_end; round++) {
        if (round < tile->fetch_count) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
            __builtin_prefetch((void *)(tile->fetch_base + tile->fetch_offsets[round]), 0, 2);
        if (round < TILE_LINES)
            __builtin_prefetch(kept + round * CPU_LINE_BYTES, 0, 2);
        /* Not unrolled: compilers then run out of registers for the addresses of A. */
        const char *const round_end =
            b_row + partition_min(STEPS_PER_FETCH * vectors * VECTOR_BYTES, b_end - b_row);
        do {
            multiply_step(sums, rows, vectors, a_column, a.row_bytes, b_row);
            a_column += a.column_bytes;
            b_row += vectors * VECTOR_BYTES;
        } while (b_row != round_end);
    }

    const char *earlier = tile->earlier;
    char *to = tile->sums;
    UNROLLED
    for (int64_t row = 0; row < rows; row++) {
        UNROLLED
        for (int64_t v = 0; v < vectors; v++) {
            const int64_t offset = (row * TILE_VECTORS + v) * VECTOR_BYTES;
            if (earlier)
                sums[row][v] += load_vector(earlier + offset);
            store_vector(to + offset, sums[row][v]);
        }
    }
}

#define DEFINE_MICROKERNEL(rows, vectors)                                                          \
    KERNEL_FUNCTION void multiply_##rows##x##vectors(const cpu_micro_tile *tile) {                 \
        multiply_tile(tile, rows, vectors);                                                        \
    }
EACH_SIZE(DEFINE_MICROKERNEL)

#define LIST_MICROKERNEL(rows, vectors) [(rows)-1][(vectors)-1] = multiply_##rows##x##vectors,

#endif
