#include "parallel/cpu/kernel.h"

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx2")))
#define VECTOR_BYTES 32
#define KERNELS brim_cpu_parallel_avx2
#define LOAD_WIDENED(from) _mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)(from)))
#include "parallel/cpu/kernels/loops.h"
#endif
