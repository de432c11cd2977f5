#include "parallel/cpu/kernel.h"

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx512f")))
#define VECTOR_BYTES 64
#define KERNELS brim_cpu_parallel_avx512
#define LOAD_WIDENED(from) _mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)(from)))
#define LOAD_FP16(from) _mm512_cvtph_ps(_mm256_loadu_si256((const void *)(from)))
#include "parallel/cpu/kernels/loops.h"
#endif
