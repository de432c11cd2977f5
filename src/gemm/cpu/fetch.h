/*
 * Reading ahead. While they multiply, the microkernels walk a cursor through the memory that comes
 * next, at an even pace: a burst of prefetches would fill the miss queue and stall the arithmetic.
 * The cursor leads several streams at once. A processor follows each page's with requests of its
 * own, and one stream gets only half of what a core can read.
 */
#ifndef BRIM_GEMM_CPU_FETCH_H
#define BRIM_GEMM_CPU_FETCH_H

#include "runtime/cpu/pool.h"

#include <stdint.h>

enum {
    CPU_FETCH_STREAMS = 4,
    CPU_FETCH_REGIONS = 5, /* the most in a list */
};

/* Runs of adjacent bytes, evenly spaced. */
typedef struct cpu_region {
    uintptr_t start;
    int64_t run_bytes;
    int64_t stride_bytes;
    int64_t runs;
} cpu_region;

/* A part of the cursor's way. */
typedef struct cpu_fetch_leg {
    cpu_region first;     /* the first stream's runs */
    int64_t stream_bytes; /* from one stream to the next */
    int64_t speed;        /* CPU_FETCH_STREAMS if they are adjacent lines of one run, else 1 */
} cpu_fetch_leg;

/* The last leg is walked first, and the one at index 0 is empty. */
typedef struct cpu_fetch_list {
    cpu_fetch_leg legs[1 + 2 * CPU_FETCH_REGIONS];
    int64_t last;
    int64_t bytes; /* for each stream */
} cpu_fetch_list;

/* All zeros fetches nothing. A kernel makes a round of moves before every `round_steps` steps. */
typedef struct cpu_fetch {
    uintptr_t next;
    uintptr_t run_end;
    int64_t stream_bytes;
    int64_t move_bytes; /* the pace, at this leg's speed */
    int64_t moves_per_round;
    int64_t round_steps;
    int64_t pace_bytes; /* less than a line for a slow pace, which then asks for each line again */
    cpu_fetch_leg *leg;
} cpu_fetch;

static inline void cpu_fetch_clear(cpu_fetch_list *list) {
    list->legs[0].first.runs = list->last = list->bytes = 0;
}

/* The region is not empty. */
void brim_cpu_fetch_add(cpu_fetch_list *list, cpu_region region);

/* Sets a cursor to walk the list, and use it up, in so many microkernel calls of so many steps. */
void brim_cpu_fetch_start(cpu_fetch *fetch, cpu_fetch_list *list, int64_t calls, int64_t steps);

/* Gives the start of the next run, or stops the cursor. A call would spill the kernels' sums. */
static inline __attribute__((always_inline)) uintptr_t cpu_fetch_next_run(cpu_fetch *fetch) {
    cpu_fetch_leg *leg = fetch->leg;
    if (leg->first.runs == 0) {
        fetch->moves_per_round = fetch->move_bytes = fetch->stream_bytes = 0;
        fetch->run_end = UINTPTR_MAX;
        return (uintptr_t)fetch;
    }
    const uintptr_t start = leg->first.start;
    fetch->run_end = (start + (uintptr_t)leg->first.run_bytes - 1) | (CPU_LINE_BYTES - 1);
    fetch->stream_bytes = leg->stream_bytes;
    fetch->move_bytes = fetch->pace_bytes * leg->speed;
    leg->first.start += (uintptr_t)leg->first.stride_bytes;
    fetch->leg -= --leg->first.runs == 0;
    return start & -(uintptr_t)CPU_LINE_BYTES;
}

/* One round's prefetches. A kernel keeps `next` in a register, and stores it when it is done. */
static inline __attribute__((always_inline)) uintptr_t cpu_fetch_round(cpu_fetch *fetch,
                                                                       uintptr_t next) {
    for (int64_t left = fetch->moves_per_round; left > 0; left--) {
#pragma GCC unroll 4
        for (uintptr_t stream = 0; stream < CPU_FETCH_STREAMS; stream++)
            __builtin_prefetch((void *)(next + stream * (uintptr_t)fetch->stream_bytes), 0, 2);
        next += (uintptr_t)fetch->move_bytes;
        if (__builtin_expect(next > fetch->run_end, 0))
            next = cpu_fetch_next_run(fetch);
    }
    return next;
}

#endif
