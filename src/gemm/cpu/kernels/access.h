/* Moving vectors to and from memory with any stride. Include an instruction set's header first. */
#ifndef BRIM_GEMM_CPU_KERNELS_ACCESS_H
#define BRIM_GEMM_CPU_KERNELS_ACCESS_H

#include "gemm/cpu/kernel.h"

#include <string.h>

enum {
    TILE_COLUMNS = TILE_VECTORS * LANES,
    VECTOR_BYTES = sizeof(vector),
};

/* Keeps a vector in a register. GCC would load it again for each use. */
KERNEL_INLINE vector pinned(vector x) {
#if defined __x86_64__
    __asm__("" : "+v"(x));
#endif
    return x;
}

/* Fetches ahead, and gives how many of the steps that are left come before the next round. */
KERNEL_INLINE int64_t begin_round(cpu_fetch *fetch, uintptr_t *ahead, int64_t left) {
    if (fetch->moves_per_round > 0) {
        *ahead = cpu_fetch_round(fetch, *ahead);
        left = partition_min(left, fetch->round_steps);
    }
    __asm__("" : "+r"(left)); /* if GCC unrolls the steps, it moves and spills the sums */
    return left;
}

/* How many of the elements that are left go into the next vector. */
KERNEL_INLINE int lanes_for(int64_t left) {
    return left < LANES ? (int)left : LANES;
}

KERNEL_INLINE vector load_vector(const char *from) {
    vector x;
    memcpy(&x, from, sizeof x);
    return x;
}

KERNEL_INLINE void store_vector(char *to, vector x) {
    memcpy(to, &x, sizeof x);
}

/* Lanes past `count` are zero. */
KERNEL_INLINE vector load_lanes(const char *from, int64_t stride_bytes, int count) {
    if (stride_bytes == REAL_BYTES)
        return count == LANES ? load_vector(from) : load_first((const loose_real *)from, count);
    if (stride_bytes == 0 && count == LANES)
        return broadcast(*(const loose_real *)from);
    real lanes[LANES] = {0};
    for (int lane = 0; lane < count; lane++)
        lanes[lane] = *(const loose_real *)(from + lane * stride_bytes);
    return load_vector((const char *)lanes);
}

/*
 * The odd multiples of a stride, each in a register. An x86 address can double or quadruple one, so
 * eight lines need no arithmetic; left to themselves, compilers add up the offsets in every step.
 */
typedef struct line_offsets {
    int64_t odd_bytes[4];
} line_offsets;

KERNEL_INLINE line_offsets offsets_of(int64_t stride_bytes, int64_t lines) {
    line_offsets offsets = {{stride_bytes, 3 * stride_bytes, 5 * stride_bytes, 7 * stride_bytes}};
    UNROLLED
    for (int64_t index = 1; index < lines / 2; index++)
        __asm__("" : "+r"(offsets.odd_bytes[index]));
    return offsets;
}

/* For a constant line. */
KERNEL_INLINE const char *line_at(const char *first, line_offsets offsets, int64_t line) {
    return line == 0 ? first
                     : first + offsets.odd_bytes[line / (line & -line) / 2] * (line & -line);
}

/* `even` in the even lanes, and `odd` in the others. */
KERNEL_INLINE vector alternate(real even, real odd) {
    vector pair[2];
    interleave(broadcast(even), broadcast(odd), pair);
    return pair[0];
}

KERNEL_INLINE void store_lanes(char *to, int64_t stride_bytes, vector x, int count) {
    if (stride_bytes != REAL_BYTES) {
        real lanes[LANES];
        store_vector((char *)lanes, x);
        for (int lane = 0; lane < count; lane++)
            *(real *)(to + lane * stride_bytes) = lanes[lane];
    } else if (count == LANES) {
        store_vector(to, x);
    } else {
        store_first((real *)to, x, count);
    }
}

#endif
