/* The compiler's baseline, which has SSE2 or NEON. */
#define TARGET
#define VECTOR_BYTES 16
#define KERNELS brim_cpu_parallel_portable
#define LOAD_WIDENED(from) ((words){(from)[0], (from)[1], (from)[2], (from)[3]})
#include "parallel/cpu/kernels/loops.h"
