/* The integer type and the arithmetic that the partitioner needs, in C, CUDA and OpenCL C. */
#ifndef BRIM_PARTITION_VALUES_H
#define BRIM_PARTITION_VALUES_H

/* A kernel whose launcher has checked that all counts fit may define PARTITION_32_BITS. */
#if defined(PARTITION_32_BITS)
typedef int partition_int;
#elif defined(__OPENCL_VERSION__)
typedef long partition_int;
#else
#include <stdint.h>
typedef int64_t partition_int;
#endif

#if defined(__CUDACC__)
#define PARTITION_FUNCTION static __device__ __forceinline__
#else
#define PARTITION_FUNCTION static inline
#endif

PARTITION_FUNCTION partition_int partition_min(partition_int a, partition_int b) {
    return a < b ? a : b;
}

/* For a >= 0 and b > 0. Nearly all values fit 32 bits, where a GPU divides several times faster. */
PARTITION_FUNCTION partition_int partition_divide(partition_int a, partition_int b) {
    if (a < b)
        return 0;
    const int fits = sizeof a == 4 || (a | b) >> 31 == 0;
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): it does not see what callers have checked */
    return fits ? (partition_int)((unsigned)a / (unsigned)b) : a / b;
}

PARTITION_FUNCTION partition_int partition_divide_up(partition_int a, partition_int b) {
    return a == 0 ? 0 : partition_divide(a - 1, b) + 1;
}

#endif
