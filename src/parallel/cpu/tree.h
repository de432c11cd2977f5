/*
 * Reductions and scans on the CPU. A block's elements are combined in an order that its kernel
 * fixes, and blocks in pairs. A task is a span of blocks, whose length is a power of two that
 * depends on the count and the problem alone. No task waits for another.
 */
#ifndef BRIM_PARALLEL_CPU_TREE_H
#define BRIM_PARALLEL_CPU_TREE_H

#include "parallel/cpu/block.h"

/* The elements of a block whose values pass through scratch memory. */
int32_t brim_cpu_block_length(const brim_parallel_plan *plan);

/* `passes` counts the times that the threads went over the elements. */
brim_status brim_cpu_tree_run(const brim_parallel_plan *plan, const brim_queue *queue,
                              const cpu_term *terms, int64_t count, int32_t *passes);

#endif
