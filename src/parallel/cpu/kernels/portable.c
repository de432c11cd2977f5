/* The compiler's baseline, which has SSE2 or NEON. */
#define TARGET
#define VECTOR_BYTES 16
#define KERNELS brim_cpu_parallel_portable
#include "parallel/cpu/kernels/loops.h"
