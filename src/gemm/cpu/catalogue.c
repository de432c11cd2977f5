#include "gemm/cpu/catalogue.h"

static const cpu_kernel *const *const lists[] = {
#if defined __x86_64__
    brim_cpu_avx512_bf16,   brim_cpu_avx512_fp32,   brim_cpu_avx512_fp64,
    brim_cpu_avx2_fp32,     brim_cpu_avx2_fp64,
#elif defined __aarch64__
    brim_cpu_neon_fp32,     brim_cpu_neon_fp64,
#endif
    brim_cpu_portable_fp32, brim_cpu_portable_fp64,
};

const cpu_kernel *brim_cpu_kernel_at(cpu_isa isa, int32_t index) {
    for (size_t list = 0; list < sizeof lists / sizeof *lists; list++)
        for (const cpu_kernel *const *row = lists[list]; *row && (*row)->isa <= isa; row++)
            if (index-- == 0)
                return *row;
    return NULL;
}

const cpu_kernel *brim_cpu_best_kernel(cpu_isa isa, brim_type type, bool dot) {
    for (size_t list = 0; list < sizeof lists / sizeof *lists; list++)
        for (const cpu_kernel *const *row = lists[list]; *row && (*row)->isa <= isa; row++)
            if ((*row)->row.input_types >> type & 1 && (*row)->dot == dot)
                return *row;
    return NULL;
}
