/* One thread's work on one tile: cache blocking around the microkernels. */
#ifndef BRIM_GEMM_CPU_TILE_H
#define BRIM_GEMM_CPU_TILE_H

#include "gemm/cpu/kernel.h"

/* How tiles are cut to fit the caches, and where the pieces lie in a thread's scratch memory. */
typedef struct cpu_blocking {
    const cpu_kernel *kernel;
    int64_t rows; /* the most in a block */
    int64_t columns;
    int64_t packed_a_offset;
    int64_t packed_b_offset;
    int64_t sums_offset;
    int64_t fetch_offset;
    int64_t scratch_bytes; /* whole cache lines */
} cpu_blocking;

/* For tiles of up to these sizes, of which `rows` and `columns` are positive. */
cpu_blocking brim_cpu_blocking(const cpu_kernel *kernel, const brim_device *device, int64_t rows,
                               int64_t columns, int64_t depth);

/* Whether A is copied first. The microkernels read it in place if it is compact along K. */
static inline bool cpu_packs_a(int64_t column_bytes) {
    return column_bytes > 256 || column_bytes < -256;
}

typedef struct cpu_tile {
    cpu_matrix a; /* from the tile's first row, and k = 0 */
    cpu_matrix b; /* from k = 0, and the tile's first column */
    int64_t rows;
    int64_t columns;
    /* In elements, as in a partition_segment. If the range is empty, A and B are not read. */
    int64_t k_begin;
    int64_t k_first;
    int64_t k_end;
    cpu_output output;
} cpu_tile;

/* The bits of a result depend on the kernel and the range of K, and not on the blocking. */
void brim_cpu_multiply_tile(const cpu_blocking *blocking, const cpu_tile *tile, char *scratch);

#endif
