/* One thread's work on one tile: the loops around the microkernels. */
#ifndef BRIM_GEMM_CPU_TILE_H
#define BRIM_GEMM_CPU_TILE_H

#include "gemm/cpu/blocking.h"

typedef struct cpu_tile {
    cpu_matrix a; /* from the tile's first row, and k = 0 */
    cpu_matrix b; /* from k = 0, and the tile's first column */
    cpu_conjugation conjugate;
    int64_t rows;
    int64_t columns;
    /* In elements, as in a partition_segment. If the range is empty, A and B are not read. */
    int64_t k_begin;
    int64_t k_first;
    int64_t k_end;
    cpu_output output;
} cpu_tile;

/* The bits of a result depend only on the kernel, the range of K and the blocking's depth. */
void brim_cpu_multiply_tile(const cpu_blocking *blocking, const cpu_tile *tile, char *scratch);

#endif
