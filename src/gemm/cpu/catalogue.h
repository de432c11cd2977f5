/* The rows of the CPU catalogue. */
#ifndef BRIM_GEMM_CPU_CATALOGUE_H
#define BRIM_GEMM_CPU_CATALOGUE_H

#include "gemm/cpu/kernel.h"

/* The rows of one instruction set and one size of word. Each list ends with NULL. */
extern const cpu_kernel *const brim_cpu_avx512_bf16[];
extern const cpu_kernel *const brim_cpu_avx512_fp32[], *const brim_cpu_avx512_fp64[];
extern const cpu_kernel *const brim_cpu_avx2_fp32[], *const brim_cpu_avx2_fp64[];
extern const cpu_kernel *const brim_cpu_neon_fp32[], *const brim_cpu_neon_fp64[];
extern const cpu_kernel *const brim_cpu_portable_fp32[], *const brim_cpu_portable_fp64[];

/* The rows that this instruction set can run, the best first; NULL past the last. */
const cpu_kernel *brim_cpu_kernel_at(cpu_isa isa, int32_t index);

/* The best row for an input type, of the kind that `dot` says; NULL if there is none. */
const cpu_kernel *brim_cpu_best_kernel(cpu_isa isa, brim_type type, bool dot);

#endif
