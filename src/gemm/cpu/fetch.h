/*
 * Reading ahead. While they multiply, the microkernels walk a cursor through the memory that comes
 * next, at an even pace: a burst of prefetches would fill the miss queue and stall the arithmetic.
 */
#ifndef BRIM_GEMM_CPU_FETCH_H
#define BRIM_GEMM_CPU_FETCH_H

#include "runtime/cpu/pool.h"

#include <stdint.h>

/* Runs of adjacent bytes, evenly spaced. */
typedef struct cpu_region {
    uintptr_t start;
    int64_t run_bytes;
    int64_t stride_bytes;
    int64_t runs;
} cpu_region;

enum {
    CPU_FETCH_REGIONS = 5
};

/* All zeros fetches nothing. */
typedef struct cpu_fetch {
    uintptr_t next;
    uintptr_t run_end;
    int64_t step_bytes; /* less than a line for a slow pace, which then asks for each line again */
    int64_t steps_per_round;
    cpu_region *region; /* what is left; the regions before it follow, down to an empty one */
} cpu_fetch;

/* Gives the start of the next run, or stops the cursor. A call would spill the kernels' sums. */
static inline __attribute__((always_inline)) uintptr_t cpu_fetch_next_run(cpu_fetch *fetch) {
    cpu_region *region = fetch->region;
    if (region->runs == 0) {
        fetch->steps_per_round = 0;
        fetch->step_bytes = 0;
        fetch->run_end = UINTPTR_MAX;
        return (uintptr_t)fetch;
    }
    const uintptr_t start = region->start;
    fetch->run_end = (start + (uintptr_t)region->run_bytes - 1) | (CPU_LINE_BYTES - 1);
    region->start += (uintptr_t)region->stride_bytes;
    fetch->region -= --region->runs == 0;
    return start & -(uintptr_t)CPU_LINE_BYTES;
}

/* One round's prefetches. A kernel keeps `next` in a register, and stores it when it is done. */
static inline __attribute__((always_inline)) uintptr_t cpu_fetch_round(cpu_fetch *fetch,
                                                                       uintptr_t next) {
    for (int64_t left = fetch->steps_per_round; left > 0; left--) {
        __builtin_prefetch((void *)next, 0, 2);
        next += (uintptr_t)fetch->step_bytes;
        if (__builtin_expect(next > fetch->run_end, 0))
            next = cpu_fetch_next_run(fetch);
    }
    return next;
}

#endif
