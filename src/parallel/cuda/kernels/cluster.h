/*
 * Where a launch is one cluster, totals go straight to the inbox of the group that wants them. A
 * cluster's groups start together, so they may wait for each other, and need no workspace.
 */
#ifndef BRIM_PARALLEL_CUDA_KERNELS_CLUSTER_H
#define BRIM_PARALLEL_CUDA_KERNELS_CLUSTER_H

#include "parallel/cuda/kernels/tree.h"

DEVICE int is_cluster(const parallel_work *work) {
    return HAS_CLUSTERS && work->stage == STAGE_CLUSTER;
}

/* Every group does this before any may send. */
DEVICE void expect_totals(uint32_t count) {
    if (own_thread() == 0) {
        barrier_init(shared_base() + INBOX_BARRIER_OFFSET, 1);
        fence_barrier_init();
    }
    sync_warp();
    cluster_arrive_relaxed();
    cluster_wait();
    if (own_thread() == 0)
        barrier_arrive_expecting(shared_base() + INBOX_BARRIER_OFFSET, count * sizeof(brim_value));
}

/* By one thread. A total goes to this group's place in the inbox of group `rank`. */
DEVICE void send_words(const parallel_work *work, const value_word *words, uint32_t rank) {
    const uint32_t peer = peer_address(shared_base(), rank);
    const uint32_t place = peer + work->inbox_offset + group_index() * sizeof(brim_value);
    for (uint32_t i = 0; i < VALUE_WORDS; i++)
        peer_send(place + 4 * i, words[i], peer + INBOX_BARRIER_OFFSET);
}

DEVICE void send_total(const parallel_work *work, uint32_t total, uint32_t rank) {
    send_words(work, (const value_word *)value_at(total, 0), rank);
}

DEVICE void await_totals(void) {
    barrier_wait_for_peers(shared_base() + INBOX_BARRIER_OFFSET, 0);
}

/* Gives the root of the tree of the expected totals. */
DEVICE uint32_t receive_totals(const parallel_work *work, uint32_t count, BRIM_PARAMETERS) {
    await_totals();
    return sweep_up(work->inbox_offset, count, BRIM_ARGUMENTS);
}

#endif
