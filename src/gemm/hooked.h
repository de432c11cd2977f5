/* Products as tools and tuners see them. */
#ifndef BRIM_GEMM_HOOKED_H
#define BRIM_GEMM_HOOKED_H

#include "gemm/plan_cache.h"
#include "tune/hook.h"

typedef struct gemm_hook {
    launch_hook launch;
    char label[128];
} gemm_hook;

/* End it with brim_hook_end. The problem has been read, and may hold any values. */
void brim_gemm_hook_begin(gemm_hook *hook, brim_queue *queue, const brim_gemm_problem *problem);

/* The entry's plan, or the one that a tuner wants tried. It lasts as long as the entry. */
const brim_gemm_plan *brim_gemm_hook_choose(gemm_hook *hook, cached_plan *entry,
                                            const brim_gemm_operands *operands);

#endif
