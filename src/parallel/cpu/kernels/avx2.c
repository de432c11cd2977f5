#include "parallel/cpu/kernel.h"

#ifdef __x86_64__
#define TARGET __attribute__((target("avx2")))
#define VECTOR_BYTES 32
#define KERNELS brim_cpu_parallel_avx2
#include "parallel/cpu/kernels/loops.h"
#endif
