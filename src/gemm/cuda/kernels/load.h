/* The load phase by TMA: one thread fills the stages. */
#ifndef BRIM_GEMM_CUDA_KERNELS_LOAD_H
#define BRIM_GEMM_CUDA_KERNELS_LOAD_H

#include "gemm/cuda/kernels/work.h"

/*
 * A group's part in loading one operand's tile. Where two groups share the tile, each loads half
 * for both: half its lines if they run along K, else half the lines of each 64-wide block.
 */
typedef struct tma_operand {
    const tensor_map *map;
    int32_t mn_major;
    int32_t first; /* the row of A, or the column of B */
    int32_t k_offset;
    int32_t batch;
    uint32_t offset; /* within a stage */
    uint32_t ranks;  /* the groups that receive it; 0 for this one alone */
} tma_operand;

DEVICE tma_operand describe_operand(const tensor_map *map, const gemm_input *input, int32_t extent,
                                    uint32_t tile, uint32_t batch, uint32_t half, uint32_t ranks) {
    const int32_t lines = (int32_t)half * (input->mn_major ? TILE_K : extent) / 2;
    const tma_operand operand = {map,
                                 input->mn_major,
                                 (int32_t)tile * extent + (input->mn_major ? 0 : lines),
                                 input->mn_major ? lines : 0,
                                 input->batched ? (int32_t)batch : 0,
                                 (uint32_t)lines * LINE_BYTES,
                                 ranks};
    return operand;
}

DEVICE tma_operand describe_a(const gemm_parameters *p, group_place place) {
    const uint32_t rank = rank_in_worker(p);
    const uint32_t ranks = (1U | 1U << p->sharing.cluster_rows)
 << (cluster_rank() - rank + rank_row(&p->sharing, rank));
    return describe_operand(&p->a_map, &p->a, TILE_M, place.row, place.batch,
                            rank_column(&p->sharing, rank),
                            p->sharing.cluster_columns > 1 ? ranks : 0);
}

DEVICE tma_operand describe_b(const gemm_parameters *p, group_place place) {
    const uint32_t rank = rank_in_worker(p);
    return describe_operand(&p->b_map, &p->b, TILE_N, place.column, place.batch,
                            rank_row(&p->sharing, rank),
                            p->sharing.cluster_rows > 1 ? 3U << (cluster_rank() & ~1U) : 0);
}

DEVICE void load_box(const tma_operand *operand, uint32_t to, int32_t x, int32_t y, uint32_t full) {
    if (operand->ranks)
        tma_load_multicast(to + operand->offset, operand->map, x, y, operand->batch, full,
                           operand->ranks);
    else
        tma_load(to, operand->map, x, y, operand->batch, full);
}

DEVICE void load_operand(const tma_operand *operand, int32_t extent, uint32_t iteration,
                         uint32_t to, uint32_t full) {
    const int32_t k = (int32_t)iteration * TILE_K + operand->k_offset;
    if (!operand->mn_major) {
        load_box(operand, to, k, operand->first, full);
        return;
    }
    UNROLL for (int32_t block = 0; block * 64 < extent; block++)
        load_box(operand, to + block * BLOCK_BYTES, operand->first + block * 64, k, full);
}

/* Starts whatever TMA loads of one iteration, into a stage that is empty. */
DEVICE void load_stage(const gemm_parameters *p, const tma_operand *a, const tma_operand *b,
                       uint32_t iteration, uint32_t stage) {
    const uint32_t full = barrier_at(STAGE_FULL, stage);
    barrier_arrive_expecting(full, p->tma_bytes);
    if (!UNALIGNED || !p->a.by_threads)
        load_operand(a, TILE_M, iteration, stage_address(p, stage), full);
    if (!UNALIGNED || !p->b.by_threads)
        load_operand(b, TILE_N, iteration, stage_address(p, stage) + TILE_M * LINE_BYTES, full);
}

DEVICE uint32_t next_iteration(item_loop loop, uint32_t iteration) {
    return iteration + 1 == loop.k_end ? loop.k_begin : iteration + 1;
}

DEVICE void prefetch_operand(const tma_operand *operand, int32_t extent, uint32_t first,
                             uint32_t end, uint32_t period) {
    NO_UNROLL for (uint32_t iteration = first; iteration < end; iteration += period) {
        const int32_t k = (int32_t)iteration * TILE_K + operand->k_offset;
        if (!operand->mn_major) {
            tma_prefetch_to_l2(operand->map, k, operand->first, operand->batch);
            continue;
        }
        NO_UNROLL for (int32_t block = 0; block * 64 < extent; block++)
            tma_prefetch_to_l2(operand->map, operand->first + block * 64, k, operand->batch);
    }
}

/*
 * While the previous kernel ends, draws the first iterations into L2. That is harmless even if that
 * kernel is still writing them. The workers that share a tile of an operand take turns.
 */
DEVICE void prefetch_segment(const gemm_parameters *p, const tma_operand *a, const tma_operand *b,
                             group_place place, item_loop loop) {
    const uint32_t limit = loop.k_first + p->prefetch_iterations;
    const uint32_t end = limit < loop.k_end ? limit : loop.k_end;
    const uint32_t a_turn =
        (place.column >> (p->sharing.cluster_columns - 1)) % p->a.prefetch_period;
    const uint32_t b_turn = (place.row >> (p->sharing.cluster_rows - 1)) % p->b.prefetch_period;
    prefetch_operand(b, TILE_N, loop.k_first + b_turn, end, p->b.prefetch_period);
    prefetch_operand(a, TILE_M, loop.k_first + a_turn, end, p->a.prefetch_period);
}

/* The producer of an aligned kernel: one thread. */
DEVICE void produce_by_tma(const gemm_parameters *p) {
    work_cursor cursor = start_work(p);
    ring item = {0, 0};
    ring stage = {0, 0};
    for (int first = 1;; first = 0) {
        post_next_item(p, &cursor, item);
        const item_loop loop = read_item_loop(item.index);
        if (loop.iterations == 0)
            break;
        const group_place place = read_item_place(item.index);
        const tma_operand a = describe_a(p, place);
        const tma_operand b = describe_b(p, place);
        if (first) {
            if (p->prefetch_iterations > 0)
                prefetch_segment(p, &a, &b, place, loop);
            wait_for_previous_kernel();
        }
        uint32_t iteration = loop.k_first;
        NO_UNROLL for (uint32_t i = 0; i < loop.iterations; i++) {
            barrier_wait(barrier_at(STAGE_EMPTY, stage.index), stage.parity ^ 1);
            load_stage(p, &a, &b, iteration, stage.index);
            iteration = next_iteration(loop, iteration);
            ring_advance(&stage, p->stages);
        }
        ring_advance(&item, ITEM_SLOTS);
    }
    drain_pipeline(p, stage);
}

#endif
