/*
 * A reduction is the pairwise tree of its elements. Tiles and chunks are powers of two, so each is
 * a subtree, and their sizes change no bit.
 *
 * A group reduces its chunk, a tile at a time. The chunks' totals are then reduced in the same way:
 * by a second kernel, or by the last group to arrive, which waits only for those that have.
 *
 * The includer defines LEAF_ELEMENTS, prefetch_elements and load_leaves.
 */
#ifndef BRIM_PARALLEL_CUDA_KERNELS_REDUCE_H
#define BRIM_PARALLEL_CUDA_KERNELS_REDUCE_H

#include "parallel/cuda/kernels/cluster.h"
#include "parallel/cuda/kernels/slots.h"
#include "runtime/cuda/kernels/counts.h"

/* The stack holds a subtree for each bit of the number of earlier tiles. At the end it holds one.
 */
DEVICE void push_total(uint32_t root, uint64_t tile, int is_last, BRIM_PARAMETERS) {
    uint32_t top = count_bits(tile);
    brim_value total = *value_at(root, 0);
    NO_UNROLL for (; top > 0 && (is_last || tile & 1); tile >>= 1) total =
        COMBINE(*value_at(STACK_OFFSET, --top), total);
    *value_at(STACK_OFFSET, top) = total;
}

/* Reduces `count` elements or slots from `first`. Thread 0 leaves the result on the stack. */
DEVICE void reduce_range(const parallel_work *work, int of_slots, int64_t first, int64_t count,
                         BRIM_PARAMETERS) {
    const int32_t step = (int32_t)work->tile_leaves * (of_slots ? 1 : LEAF_ELEMENTS);
    const uint32_t leaves = work->tree_offset;
    NO_UNROLL for (uint64_t tile = 0; count > 0; tile++, first += step, count -= step) {
        uint32_t live = (uint32_t)clamp_count(count, step);
        if (of_slots) {
            take_slots(work, (uint32_t)first, live, leaves);
        } else {
            load_leaves(first, live, leaves, 0, BRIM_ARGUMENTS);
            live = (live + LEAF_ELEMENTS - 1) / LEAF_ELEMENTS;
        }
        const uint32_t root = sweep_up(leaves, live, BRIM_ARGUMENTS);
        if (own_thread() == 0)
            push_total(root, tile, count <= step, BRIM_ARGUMENTS);
    }
}

/* Hands on the total of a chunk. True if this group is to reduce them all. */
DEVICE int hand_on(const parallel_work *work, uint64_t seen, BRIM_PARAMETERS) {
    int is_last = 0;
    if (own_thread() == 0 && work->stage == STAGE_ATOMIC) {
        STORE_ATOMICALLY(*value_at(STACK_OFFSET, 0));
    } else if (own_thread() == 0) {
        publish_value(work, group_index(), STACK_OFFSET);
        is_last = work->stage == STAGE_ALL && take_ticket(work, seen) == work->chunks - 1;
        if (is_last)
            counter_store(work->workspace, 0);
    }
    return work->stage == STAGE_ALL && tell_group(is_last);
}

DEVICE void run_reduction(const parallel_work *work, int64_t count, BRIM_PARAMETERS) {
    const int is_alone = work->stage == STAGE_ALL && work->chunks <= 1;
    int of_slots = work->stage == STAGE_FINISH;
    const int64_t first = group_index() * work->chunk_elements;
    count = count - first < work->chunk_elements ? count - first : work->chunk_elements;
    if (!of_slots && group_index() < work->prefetching_groups)
        prefetch_elements(first, clamp_count(count, (int32_t)work->tile_leaves * LEAF_ELEMENTS),
                          BRIM_ARGUMENTS);
    if (is_cluster(work))
        expect_totals(group_index() == 0 ? work->chunks : 0);
    wait_for_previous_kernel();
    allow_next_kernel();
    uint64_t seen = 0;
    if (own_thread() == 0 && work->stage == STAGE_ALL && !is_alone)
        seen = announce_group(work);
    /* A loop, so that the code is there once. */
    NO_UNROLL for (;; of_slots = 1) {
        reduce_range(work, of_slots, of_slots ? 0 : first, of_slots ? work->chunks : count,
                     BRIM_ARGUMENTS);
        if (of_slots || is_alone || is_cluster(work))
            break;
        if (!hand_on(work, seen, BRIM_ARGUMENTS))
            return;
    }
    uint32_t total = STACK_OFFSET;
    if (is_cluster(work)) {
        if (own_thread() == 0)
            send_total(work, total, 0);
        if (group_index() > 0)
            return;
        total = receive_totals(work, work->chunks, BRIM_ARGUMENTS);
    }
    if (own_thread() == 0)
        brim_store(0,
                   work->chunks ? brim_fold(*value_at(total, 0), BRIM_ARGUMENTS)
                                : brim_start(BRIM_ARGUMENTS),
                   BRIM_ARGUMENTS);
}

#endif
