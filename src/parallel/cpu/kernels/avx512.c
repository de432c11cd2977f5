#include "parallel/cpu/kernel.h"

#ifdef __x86_64__
#define TARGET __attribute__((target("avx512f")))
#define VECTOR_BYTES 64
#define KERNELS brim_cpu_parallel_avx512
#include "parallel/cpu/kernels/loops.h"
#endif
