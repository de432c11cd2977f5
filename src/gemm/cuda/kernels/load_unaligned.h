/* The load phase for operands that TMA cannot take: all producer threads fill the stages. */
#ifndef BRIM_GEMM_CUDA_KERNELS_LOAD_UNALIGNED_H
#define BRIM_GEMM_CUDA_KERNELS_LOAD_UNALIGNED_H

#include "gemm/cuda/kernels/fetch.h"
#include "gemm/cuda/kernels/load.h"

/*
 * Copies `lines` lines of `length` elements, both constant, into the layout that TMA would give:
 * blocks of 64 positions, in which run r of line l lies at r ^ (l % 8).
 */
DEVICE void copy_lines(const line_source *source, uint32_t batch, int64_t first_line,
                       int64_t first_position, int32_t lines, int32_t length, uint32_t to) {
    const uint32_t thread = thread_index() - 128 * CONSUMERS;
    const int32_t line_step = PRODUCER_THREADS / (length / 8);
    const int runs = lines / line_step < FETCH_RUNS ? lines / line_step : FETCH_RUNS;
    const uint32_t run = thread % (length / 8);
    const uint32_t own_line = thread / (length / 8);
    to += run / 8 * BLOCK_BYTES + own_line * LINE_BYTES + ((run ^ own_line) % 8) * 16;
    NO_UNROLL for (int32_t line = 0; line < lines; line += runs * line_step) {
        fetch f;
        start_fetch(source, batch, first_line + line + own_line, line_step,
                    first_position + 8 * run, runs, &f);
        UNROLL for (int i = 0; i < runs; i++) {
            uint32_t words[4];
            finish_fetch(&f, i, words);
            shared_store4(to + (line + i * line_step) * LINE_BYTES, words);
        }
    }
}

DEVICE void copy_operand(const gemm_input *input, const line_source *source, int32_t extent,
                         uint32_t tile, uint32_t batch, uint32_t iteration, uint32_t to) {
    const int64_t first = (int64_t)tile * extent;
    const int64_t k = (int64_t)iteration * TILE_K;
    if (input->by_threads && input->mn_major)
        copy_lines(source, batch, k, first, TILE_K, extent, to);
    else if (input->by_threads)
        copy_lines(source, batch, first, k, extent, TILE_K, to);
}

/* The producers of an unaligned kernel. The first also posts the work, and drives TMA. */
DEVICE void produce_by_threads(const gemm_parameters *p) {
    const int leader = thread_index() == 128 * CONSUMERS;
    work_cursor cursor = start_work(p);
    ring item = {0, 0};
    ring stage = {0, 0};
    for (;;) {
        if (leader)
            post_next_item(p, &cursor, item);
        /* The item is there; and no producer falls so far behind that its slot is reused. */
        sync_warp();
        sync_threads(SYNC_PRODUCERS, PRODUCER_THREADS);
        const item_loop loop = read_item_loop(item.index);
        if (loop.iterations == 0)
            return;
        const group_place place = read_item_place(item.index);
        wait_for_previous_kernel();
        uint32_t iteration = loop.k_first;
        NO_UNROLL for (uint32_t i = 0; i < loop.iterations; i++) {
            barrier_wait(barrier_at(STAGE_EMPTY, stage.index), stage.parity ^ 1);
            if (leader) {
                const tma_operand a = describe_a(p, place);
                const tma_operand b = describe_b(p, place);
                load_stage(p, &a, &b, iteration, stage.index);
            }
            const uint32_t to = stage_address(p, stage.index);
            copy_operand(&p->a, &p->a_lines, TILE_M, place.row, place.batch, iteration, to);
            copy_operand(&p->b, &p->b_lines, TILE_N, place.column, place.batch, iteration,
                         to + TILE_M * LINE_BYTES);
            fence_async_proxy();
            sync_warp();
            if (lane_index() == 0)
                barrier_arrive(barrier_at(STAGE_FULL, stage.index));
            iteration = next_iteration(loop, iteration);
            ring_advance(&stage, p->stages);
        }
        ring_advance(&item, ITEM_SLOTS);
    }
}

#endif
