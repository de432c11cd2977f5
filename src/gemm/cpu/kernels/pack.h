/* Copying blocks of A and B into the order that the microkernels read. */
#ifndef BRIM_GEMM_CPU_KERNELS_PACK_H
#define BRIM_GEMM_CPU_KERNELS_PACK_H

#include "gemm/cpu/kernels/access.h"

enum {
    /* Rows of B that are read side by side: enough misses in flight, and few enough to stream. */
    PACK_ROWS = 8
};

KERNEL_FUNCTION void pack_a(cpu_matrix a, int64_t rows, int64_t depth, char *packed) {
    const int64_t whole = a.row_bytes == REAL_BYTES ? rows / TILE_ROWS * TILE_ROWS : 0;
    for (int64_t k = 0; k < depth; k++) {
        const char *from = a.data + k * a.column_bytes;
        real *to = (real *)packed + k * TILE_ROWS;
        for (int64_t row = 0; row < whole; row += TILE_ROWS)
            memcpy(to + row * depth, from + row * REAL_BYTES, sizeof(real[TILE_ROWS]));
        for (int64_t row = whole; row < rows; row++)
            to[(row - row % TILE_ROWS) * depth + row % TILE_ROWS] =
                *(const real *)(from + row * a.row_bytes);
    }
}

/* Where a vector's worth of columns goes. */
KERNEL_INLINE cpu_matrix packed_strip(char *packed, int64_t depth, int64_t columns,
                                      int64_t column) {
    const int64_t panel = column / TILE_COLUMNS * TILE_COLUMNS;
    const int64_t vectors = partition_min((columns - panel + LANES - 1) / LANES, TILE_VECTORS);
    return (cpu_matrix){packed + (panel * depth + column - panel) * REAL_BYTES,
                        vectors * VECTOR_BYTES, REAL_BYTES};
}

/* Each round of perfect shuffles moves one bit of the row index into the column index. */
KERNEL_INLINE void transpose(vector square[LANES]) {
    UNROLLED
    for (int round = 0; round < __builtin_ctz(LANES); round++) {
        vector shuffled[LANES];
        UNROLLED
        for (int64_t index = 0; index < LANES / 2; index++)
            interleave(square[index], square[index + LANES / 2], &shuffled[2 * index]);
        UNROLLED
        for (int index = 0; index < LANES; index++)
            square[index] = shuffled[index];
    }
}

/* For a B whose elements are adjacent along K. */
KERNEL_INLINE void pack_square(cpu_matrix from, int depth, int columns, cpu_matrix to) {
    vector square[LANES];
    UNROLLED
    for (int column = 0; column < LANES; column++) {
        square[column] = broadcast(0);
        if (column < columns)
            square[column] = load_lanes(from.data + column * from.column_bytes, REAL_BYTES, depth);
    }
    transpose(square);
    UNROLLED
    for (int k = 0; k < LANES; k++)
        if (k < depth)
            store_vector(to.data + k * to.row_bytes, square[k]);
}

KERNEL_FUNCTION void pack_b_transposing(cpu_matrix b, int64_t depth, int64_t columns,
                                        char *packed) {
    for (int64_t column = 0; column < columns; column += LANES) {
        const cpu_matrix strip = packed_strip(packed, depth, columns, column);
        for (int64_t k = 0; k < depth; k += LANES)
            pack_square(cpu_matrix_at(b, k, column), lanes_for(depth - k),
                        lanes_for(columns - column), cpu_matrix_at(strip, k, 0));
    }
}

KERNEL_FUNCTION void pack_b(cpu_matrix b, int64_t depth, int64_t columns, char *packed) {
    if (b.row_bytes == REAL_BYTES && b.column_bytes != REAL_BYTES) {
        pack_b_transposing(b, depth, columns, packed);
        return;
    }
    for (int64_t first = 0; first < depth; first += PACK_ROWS) {
        const int64_t end = partition_min(first + PACK_ROWS, depth);
        for (int64_t column = 0; column < columns; column += LANES) {
            const cpu_matrix strip = packed_strip(packed, depth, columns, column);
            const char *from = b.data + column * b.column_bytes;
            const int count = lanes_for(columns - column);
            for (int64_t k = first; k < end; k++)
                store_vector(strip.data + k * strip.row_bytes,
                             load_lanes(from + k * b.row_bytes, b.column_bytes, count));
        }
    }
}

#endif
