/*
 * A scan gives each group a tile. A result is the total of the earlier tiles, combined with a
 * prefix from the tile's own tree.
 *
 * The earlier tiles are summed in a way that the tile's number alone decides. Write that number in
 * digits of `digit_bits`. A tile whose last L digits are all ones is of level L, and its slot holds
 * the total of the span of 2^(L * digit_bits) tiles that it ends. A tile reads as many slots of
 * each level as its digit there says. A slot depends only on slots of lower levels, so no chain of
 * waits is longer than the number has digits.
 *
 * In one pass, tiles are handed out by ticket, so a group waits only for groups that have started.
 *
 * The includer defines LEAF_ELEMENTS, prefetch_elements, load_leaves and store_results.
 */
#ifndef BRIM_PARALLEL_CUDA_KERNELS_SCAN_H
#define BRIM_PARALLEL_CUDA_KERNELS_SCAN_H

#include "parallel/cuda/kernels/cluster.h"
#include "parallel/cuda/kernels/slots.h"
#include "runtime/cuda/kernels/counts.h"

DEVICE uint32_t last_digit(const parallel_work *work, uint32_t digits) {
    return digits & ((1U << work->digit_bits) - 1);
}

/* How many earlier tiles the slot of this one covers. */
DEVICE uint32_t span_before(const parallel_work *work, uint32_t tile) {
    uint32_t span = 0;
    for (; last_digit(work, ~tile) == 0; tile >>= work->digit_bits)
        span = span << work->digit_bits | last_digit(work, tile);
    return span;
}

/* The slot that is `back` places before the last of those that `tile` reads. */
DEVICE uint32_t slot_before(const parallel_work *work, uint32_t tile, uint32_t back) {
    uint32_t shift = 0;
    for (; back >= last_digit(work, tile >> shift); shift += work->digit_bits)
        back -= last_digit(work, tile >> shift);
    return (((tile >> shift) - back) << shift) - 1;
}

/*
 * The total of the `span` tiles before this one, and then of `own` if that is not 0. The span is
 * some last digits of the tile's number.
 */
DEVICE uint32_t look_back(const parallel_work *work, uint32_t tile, uint32_t span, uint32_t own,
                          BRIM_PARAMETERS) {
    uint32_t slots = 0;
    for (; span > 0; span >>= work->digit_bits)
        slots += last_digit(work, span);
    EACH_ITEM (item, slots * VALUE_CELLS) {
        const uint32_t slot = slot_before(work, tile, slots - 1 - item / VALUE_CELLS);
        keep_cell(work->inbox_offset, item,
                  await_cell(work, cell_address(work, slot, item % VALUE_CELLS)));
    }
    if (own && own_thread() == 0)
        *value_at(work->inbox_offset, slots) = *value_at(own, 0);
    return sweep_up(work->inbox_offset, slots + (own != 0), BRIM_ARGUMENTS);
}

/* Thread 0 has the tile's total in `own`. Nobody reads the last tile's slot. */
DEVICE void publish_tile(const parallel_work *work, uint32_t tile, uint32_t own, BRIM_PARAMETERS) {
    const uint32_t span = work->stage == STAGE_TOTALS ? 0 : span_before(work, tile);
    if (tile == work->chunks - 1)
        return;
    if (span > 0)
        own = look_back(work, tile, span, own, BRIM_ARGUMENTS);
    if (own_thread() == 0)
        publish_value(work, tile, own);
}

/* The last group to have read its slots clears them all, and the counter. */
DEVICE void leave_scan(const parallel_work *work, int is_last) {
    if (!tell_group(is_last))
        return;
    if (own_thread() == 0)
        counter_store(work->workspace, 0);
    const uint64_t end = cell_address(work, work->chunks - 1, 0);
    for (uint64_t cell = cell_address(work, 0, own_thread()); cell < end;
         cell += (uint64_t)group_size() * SLOT_CELL_BYTES)
        cell_store(cell, 0, 0);
}

/* Waits for the previous kernel, and gives the group its tile. */
DEVICE uint32_t claim_tile(const parallel_work *work, int64_t count, BRIM_PARAMETERS) {
    const int64_t guess = group_index() * work->chunk_elements;
    /* Tickets come nearly in the order of the groups, so someone will soon want this. */
    if (work->stage != STAGE_LEVEL && group_index() < work->prefetching_groups)
        prefetch_elements(guess, clamp_count(count - guess, (int32_t)work->chunk_elements),
                          BRIM_ARGUMENTS);
    if (is_cluster(work))
        expect_totals(group_index());
    wait_for_previous_kernel();
    allow_next_kernel();
    if (work->stage == STAGE_LEVEL)
        return ((group_index() + 1) << work->level * work->digit_bits) - 1;
    if (!takes_tickets(work))
        return group_index();
    const uint64_t counted = own_thread() == 0 ? count_group(work, announce_group(work)) : 0;
    return tell_group((uint32_t)(counted - COUNTER_TAG));
}

DEVICE void run_scan(const parallel_work *work, int64_t count, BRIM_PARAMETERS) {
    keep_own_place();
    const uint32_t tile = claim_tile(work, count, BRIM_ARGUMENTS);
    const int64_t first = tile * work->chunk_elements;
    const uint32_t live = (uint32_t)clamp_count(count - first, (int32_t)work->chunk_elements);
    const uint32_t live_leaves = (live + LEAF_ELEMENTS - 1) / LEAF_ELEMENTS;
    const uint32_t leaves = work->tree_offset;
    uint32_t root = leaves;
    if (work->stage != STAGE_LEVEL) {
        load_leaves(first, live, leaves, work->packs_offset, BRIM_ARGUMENTS);
        root = sweep_up(leaves, live_leaves, BRIM_ARGUMENTS);
    } else if (last_digit(work, ~group_index()) == 0) {
        return; /* the tile is of a higher level */
    } else if (own_thread() == 0) {
        for (uint32_t cell = 0; cell < VALUE_CELLS; cell++)
            keep_cell(root, cell, await_cell(work, cell_address(work, tile, cell)));
    }
    if (is_cluster(work)) {
        EACH_ITEM (later, work->chunks - 1 - tile)
            send_total(work, root, tile + 1 + later);
    } else if (work->stage != STAGE_FINISH) {
        publish_tile(work, tile, root, BRIM_ARGUMENTS);
    }
    if (work->stage == STAGE_TOTALS || work->stage == STAGE_LEVEL)
        return;

    /* Its barriers also free the inbox, which publish_tile may have used. */
    sweep_down(root, live_leaves, BRIM_ARGUMENTS);
    uint32_t earlier = 0;
    if (tile > 0)
        earlier = is_cluster(work) ? receive_totals(work, tile, BRIM_ARGUMENTS)
                                   : look_back(work, tile, tile, 0, BRIM_ARGUMENTS);
    uint64_t left = 0;
    if (takes_tickets(work) && own_thread() == 0)
        left = add_to_counter(work, COUNTER_PUBLISHED);
    store_results(first, live, leaves, work->packs_offset, earlier, BRIM_ARGUMENTS);
    if (takes_tickets(work))
        leave_scan(work, (left - COUNTER_TAG) >> 32 == work->chunks - 1);
}

#endif
