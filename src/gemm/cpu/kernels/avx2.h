/* AVX2 vectors with FMA; portable.h has the contracts. 12 of the 16 registers hold sums. */
#ifndef BRIM_GEMM_CPU_KERNELS_AVX2_H
#define BRIM_GEMM_CPU_KERNELS_AVX2_H

#include "gemm/cpu/kernels/real.h"

#include <immintrin.h>

#define TARGET __attribute__((target("avx2,fma")))
#define ISA CPU_ISA_AVX2
#define STEP_SECONDS 0.16e-9

#define TILE_ROWS 6
#define TILE_VECTORS 2
#define DOT_ROWS 3
#define DOT_COLUMNS 4

#define INTRINSIC(name) BY_TYPE(_mm256_##name##_ps, _mm256_##name##_pd)

typedef BY_TYPE(__m256, __m256d) vector;

enum {
    LANES = sizeof(vector) / REAL_BYTES
};

KERNEL_INLINE vector broadcast(real x) {
    return INTRINSIC(set1)(x);
}

KERNEL_INLINE vector multiply_add(vector a, vector b, vector c) {
    return INTRINSIC(fmadd)(a, b, c);
}

KERNEL_INLINE vector swap_pairs(vector x) {
    return INTRINSIC(permute)(x, BY_TYPE(0xB1, 0x5));
}

KERNEL_INLINE vector rectify(vector x) {
    return INTRINSIC(max)(broadcast(0), x);
}

KERNEL_INLINE __m256i first_lanes(int count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count * (REAL_BITS / 32)),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

KERNEL_INLINE vector load_first(const loose_real *from, int count) {
    return INTRINSIC(maskload)((const void *)from, first_lanes(count));
}

KERNEL_INLINE void store_first(real *to, vector x, int count) {
    INTRINSIC(maskstore)(to, first_lanes(count), x);
}

KERNEL_INLINE void interleave(vector a, vector b, vector *pair) {
    const vector low = INTRINSIC(unpacklo)(a, b);
    const vector high = INTRINSIC(unpackhi)(a, b);
    pair[0] = INTRINSIC(permute2f128)(low, high, 0x20);
    pair[1] = INTRINSIC(permute2f128)(low, high, 0x31);
}

#endif
