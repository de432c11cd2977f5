/*
 * The fix-up phase inside a cluster. Its workers each hold one part of the same tile, and have no
 * other work. A group's tile is cut into cells of 64 x 8, which hold four sums of each thread of a
 * consumer. Each cell has an owner among the parts, which is sent the others and finishes it.
 */
#ifndef BRIM_GEMM_CUDA_KERNELS_FIXUP_CLUSTER_H
#define BRIM_GEMM_CUDA_KERNELS_FIXUP_CLUSTER_H

#include "gemm/cuda/kernels/epilogue.h"
#include "gemm/cuda/kernels/work.h"

enum {
    BLOCK_CELLS = TILE_N / 8,
    TILE_CELLS = TILE_M / 64 * BLOCK_CELLS,
    CELLS_AT_ONCE = SUMS <= 16 ? 1 : 2,
};

/* Part `part` of an owner's cell lies over the stages, for the thread that asks. */
DEVICE uint32_t cell_address(const gemm_parameters *p, uint32_t part, uint32_t own_cell) {
    return stage_address(p, 0) + (part * p->cells_per_owner + own_cell) * CELL_BYTES +
           16 * consumer_thread();
}

DEVICE void send_cells(const gemm_parameters *p, uint32_t consumer, uint32_t part,
                       const float sums[SUMS]) {
    uint32_t owner = 0;
    uint32_t own_cell = first_block(consumer) * BLOCK_CELLS;
    for (; own_cell >= p->cells_per_owner; own_cell -= p->cells_per_owner)
        owner++;
    const uint32_t first_address = cell_address(p, part, 0);
    /* Every group has finished with its stages. */
    cluster_wait();
    UNROLL for (int cell = 0; cell < SUMS / 4; cell++) {
        const uint32_t rank = owner << p->sharing.group_bits | rank_in_worker(p);
        const uint32_t address = first_address + own_cell * CELL_BYTES;
        uint32_t words[4];
        UNROLL for (int i = 0; i < 4; i++) words[i] = float_bits(sums[4 * cell + i]);
        if (owner == part)
            shared_store4(address, words);
        else
            peer_send4(peer_address(address, rank), words,
                       peer_address(barrier_at(CELLS_LANDED, 0), rank));
        if (++own_cell == p->cells_per_owner) {
            own_cell = 0;
            owner++;
        }
    }
}

/* Adds the parts of some cells in rank order, which is K order, and stores them. */
DEVICE void finish_cells(const gemm_parameters *p, const output_window *window, uint32_t first_cell,
                         uint32_t own_cell, uint32_t own_cells, uint32_t parts) {
    float values[4 * CELLS_AT_ONCE];
    int32_t rows[CELLS_AT_ONCE];
    int32_t columns[CELLS_AT_ONCE];
    uint32_t addresses[CELLS_AT_ONCE];
    UNROLL for (uint32_t i = 0; i < CELLS_AT_ONCE; i++) {
        const int exists = own_cell + i < own_cells;
        const uint32_t cell = first_cell + own_cell + i;
        rows[i] = exists ? (int32_t)(cell / BLOCK_CELLS * 64) : window->rows;
        columns[i] = (int32_t)(cell % BLOCK_CELLS * 8);
        addresses[i] = cell_address(p, 0, own_cell + (exists ? i : 0));
    }
    UNROLL for (int i = 0; i < 4 * CELLS_AT_ONCE; i++) values[i] = -0.0F;
    UNROLL_TWICE for (uint32_t part = 0; part < parts; part++) {
        UNROLL for (int cell = 0; cell < CELLS_AT_ONCE; cell++) {
            uint32_t words[4];
            shared_load4(addresses[cell] + part * p->cells_per_owner * CELL_BYTES, words);
            UNROLL for (int i = 0; i < 4; i++) values[4 * cell + i] =
                float_add(values[4 * cell + i], float_from_bits(words[i]));
        }
    }
    finish_quads(&p->output, window, rows, columns, consumer_thread(), CELLS_AT_ONCE, values);
}

DEVICE void fix_up_in_cluster(const gemm_parameters *p, uint32_t consumer, uint32_t item,
                              const float sums[SUMS]) {
    cluster_arrive_relaxed();
    const item_share share = read_item_share(item);
    const uint32_t first_cell = share.contributor * p->cells_per_owner;
    const uint32_t own_cells = clamp_count((int32_t)(TILE_CELLS - first_cell), p->cells_per_owner);
    if (thread_index() == 0)
        barrier_arrive_expecting(barrier_at(CELLS_LANDED, 0),
                                 own_cells * (share.contributors - 1) * CELL_BYTES);
    send_cells(p, consumer, share.contributor, sums);

    const group_place place = read_item_place(item);
    const output_window window = window_at(&p->output, (int64_t)place.row * TILE_M,
                                           (int64_t)place.column * TILE_N, place.batch);
    /* This group's own part is there, and then the others. */
    if (CONSUMERS > 1)
        sync_threads(SYNC_CONSUMERS, 128 * CONSUMERS);
    barrier_wait_for_peers(barrier_at(CELLS_LANDED, 0), 0);
    NO_UNROLL for (uint32_t cell = consumer * CELLS_AT_ONCE; cell < own_cells;
                   cell += CONSUMERS * CELLS_AT_ONCE)
        finish_cells(p, &window, first_cell, cell, own_cells, share.contributors);
}

#endif
