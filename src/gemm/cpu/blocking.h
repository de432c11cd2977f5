/*
 * How a thread cuts a tile to fit its caches. The tile is cut into blocks, and each block goes
 * through K in slices. A slice of B stays in L2, while A passes by it in groups of rows.
 */
#ifndef BRIM_GEMM_CPU_BLOCKING_H
#define BRIM_GEMM_CPU_BLOCKING_H

#include "gemm/cpu/view.h"

typedef struct cpu_blocking {
    const cpu_kernel *kernel;
    int64_t rows; /* the most in a block */
    int64_t columns;
    int64_t depth; /* and in a slice */
    int64_t group_rows;
    int64_t stretch; /* the depth that dot kernels take at a time across a group */
    bool packs_a;
    bool packs_b;
    bool fetches_sums; /* they are too many to stay in L2 */
    /* Where the pieces lie in a thread's scratch memory. */
    int64_t packed_a_offset;
    int64_t packed_b_offset;
    int64_t carried_offset;
    int64_t sums_offset;
    int64_t sums_step_bytes; /* for each register tile */
    int64_t scratch_bytes;   /* whole cache lines */
} cpu_blocking;

/* For tiles of up to these sizes, which are positive. */
cpu_blocking brim_cpu_blocking(const gemm_task *task, const cpu_kernel *kernel,
                               const cpu_view *view, int64_t rows, int64_t columns);

static inline int64_t cpu_round_up(int64_t value, int64_t multiple) {
    return partition_divide_up(value, multiple) * multiple;
}

/* The size that cuts a positive `total` most evenly into the fewest pieces of at most `limit`. */
static inline int64_t cpu_even_piece(int64_t total, int64_t limit, int64_t multiple) {
    return total <= limit
               ? total
               : cpu_round_up(partition_divide_up(total, partition_divide_up(total, limit)),
                              multiple);
}

enum {
    /* Slices start on a cache line if their range does. It divides every slice's depth. */
    CPU_SLICE_MULTIPLE = 16,
};

#endif
