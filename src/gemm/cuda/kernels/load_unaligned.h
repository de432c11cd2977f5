/*
 * The load phase for operands that TMA cannot take. Each line of a stage starts somewhere in a run
 * of 16 bytes, so threads copy the nine aligned runs that hold it, asynchronously, and some
 * iterations later shift it into place. Each warp has eight lines of every block, from start to end.
 */
#ifndef BRIM_GEMM_CUDA_KERNELS_LOAD_UNALIGNED_H
#define BRIM_GEMM_CUDA_KERNELS_LOAD_UNALIGNED_H

#include "gemm/cuda/kernels/fetch.h"
#include "gemm/cuda/kernels/load.h"

enum {
    MAX_COPIES_IN_FLIGHT = 3
};

/* One iteration of one operand. */
typedef struct source_tile {
    uint64_t corner;
    int32_t lines; /* how many lie inside the operand, from the corner on */
    int32_t positions;
} source_tile;

DEVICE source_tile locate_source(const gemm_input *input, const line_source *source, int32_t extent,
                                 uint32_t tile, uint32_t batch, uint32_t iteration) {
    const int64_t first = (int64_t)tile * extent;
    const int64_t k = (int64_t)iteration * TILE_K;
    const int64_t line = input->mn_major ? k : first;
    const int64_t position = input->mn_major ? first : k;
    const source_tile located = {source->address + batch * source->batch_bytes +
                                     line * source->line_bytes + position * source->element_bytes,
                                 clamp_count(source->lines - line, extent),
 clamp_count(source->length - position, extent)};
    return located;
}

DEVICE uint32_t first_own_line(void) {
    return (thread_index() - 128 * CONSUMERS) / 32 * 8;
}

/* Where run `run` of a line lies in a stage: as TMA would put it, or for the ninth, apart. */
DEVICE uint32_t run_address(uint32_t tile, uint32_t ninths, uint32_t block, uint32_t line,
                            uint32_t run) {
    return run == 8 ? ninths + 16 * (64 * block + line)
                    : tile + block * BLOCK_BYTES + line * LINE_BYTES + (run ^ line % 8) * 16;
}

/* The elements that a line of a block has inside the operand. */
DEVICE int32_t line_elements(const gemm_input *input, source_tile from, int32_t block,
                             int32_t line) {
    const int32_t positions = from.positions - (input->mn_major ? 64 * block : 0);
    const int inside = line + (input->mn_major ? 0 : 64 * block) < from.lines && positions > 0;
    return !inside ? 0 : positions < 64 ? positions : 64;
}

DEVICE int64_t block_bytes(const gemm_input *input, const line_source *source) {
    return 64 * (input->mn_major ? source->element_bytes : source->line_bytes);
}

/*
 * Nothing past the line's end is read. What comes before its start in the same aligned run is, and
 * no allocation starts inside such a run.
 */
DEVICE void copy_run(const gemm_input *input, const line_source *source, source_tile from,
                     uint32_t to, int32_t block, int32_t line, int32_t run) {
    const uint64_t start = from.corner + line * source->line_bytes;
    const int32_t elements = line_elements(input, from, block, line);
    const int32_t bytes = elements ? (int32_t)(start & 15) + 2 * elements - 16 * run : 0;
    copy_async(to, (start & ~15ULL) + 16 * run + block * block_bytes(input, source),
               bytes < 0    ? 0
               : bytes < 16 ? bytes
                            : 16);
}

/* For lines whose elements are not adjacent. They need no shift. */
DEVICE void gather_lines(const gemm_input *input, const line_source *source, source_tile from,
                         int32_t blocks, uint32_t tile) {
    const int32_t run = (int32_t)lane_index() % 8;
    NO_UNROLL for (int32_t i = 0; i < 2 * blocks; i++) {
        const int32_t line = (int32_t)(first_own_line() + lane_index() / 8) + i % 2 * 4;
        uint32_t words[4] = {0, 0, 0, 0};
        gather_run(from.corner + line * source->line_bytes + i / 2 * block_bytes(input, source) +
                       8 * run * source->element_bytes,
                   source->element_bytes, line_elements(input, from, i / 2, line) - 8 * run, words);
        shared_store4(run_address(tile, 0, i / 2, line, run), words);
    }
}

/* For a constant number of blocks. */
DEVICE void copy_lines(const gemm_input *input, const line_source *source, source_tile from,
                       int32_t blocks, uint32_t tile, uint32_t ninths) {
    if (source->element_bytes != 2) {
        gather_lines(input, source, from, blocks, tile);
        return;
    }
    const int32_t low = (int32_t)lane_index() % 8;
    const int32_t high = (int32_t)lane_index() / 8;
    const int32_t first = (int32_t)first_own_line();
    UNROLL for (int32_t i = 0; i < 2 * blocks; i++) {
        const int32_t line = first + high + i / blocks * 4;
        copy_run(input, source, from, run_address(tile, 0, i % blocks, line, low), i % blocks, line,
                 low);
    }
    if (high < blocks)
        copy_run(input, source, from, run_address(0, ninths, high, first + low, 8), high,
                 first + low, 8);
}

/* Each lane shifts `runs` runs, a constant: 4 covers two blocks, and 2 covers one. */
DEVICE void shift_runs(uint32_t tile, uint32_t ninths, uint32_t first_block, int runs,
                       uint32_t shift_bytes) {
    const uint32_t line = first_own_line() + lane_index() % 8;
    const uint32_t block = first_block + lane_index() / 8 * runs / 8;
    const uint32_t first = lane_index() / 8 * runs % 8;
    uint32_t words[4 * 5];
    UNROLL for (int i = 0; i <= runs; i++)
        shared_load4(run_address(tile, ninths, block, line, first + i), words + 4 * i);
    shift_words(words, 4 * runs, shift_bytes);
    sync_warp(); /* the lane before has read this one's first run */
    UNROLL for (int i = 0; i < runs; i++)
        shared_store4(run_address(tile, 0, block, line, first + i), words + 4 * i);
}

/* Tiles start at multiples of eight, so a line's shift is the same in all of them. */
DEVICE void shift_lines(const line_source *source, uint32_t batch, int32_t blocks, uint32_t tile,
                        uint32_t ninths) {
    if (source->element_bytes != 2)
        return;
    const uint32_t shift_bytes = ((uint32_t)source->address + batch * (uint32_t)source->batch_bytes +
                                  lane_index() * (uint32_t)source->line_bytes) %
                                 16;
    UNROLL for (int32_t block = 0; block < blocks; block += 2)
        shift_runs(tile, ninths, block, block + 1 < blocks ? 4 : 2, shift_bytes);
}

/* The ninth runs of B's lines follow the stage's tiles, and those of A's end it. */
DEVICE uint32_t ninths_address(const gemm_parameters *p, uint32_t stage, int of_b) {
    return of_b ? stage_address(p, stage) + (TILE_M + TILE_N) * LINE_BYTES
                : stage_address(p, stage + 1) - 16 * TILE_M;
}

DEVICE void start_stage(const gemm_parameters *p, group_place place, uint32_t iteration,
                        uint32_t stage) {
    if (thread_index() == 128 * CONSUMERS) {
        const tma_operand a = describe_a(p, place);
        const tma_operand b = describe_b(p, place);
        load_stage(p, &a, &b, iteration, stage);
    }
    const uint32_t to = stage_address(p, stage);
    if (p->a.by_threads)
        copy_lines(&p->a, &p->a_lines,
                   locate_source(&p->a, &p->a_lines, TILE_M, place.row, place.batch, iteration),
                   TILE_M / 64, to, ninths_address(p, stage, 0));
    if (p->b.by_threads)
        copy_lines(&p->b, &p->b_lines,
                   locate_source(&p->b, &p->b_lines, TILE_N, place.column, place.batch, iteration),
                   TILE_N / 64, to + TILE_M * LINE_BYTES, ninths_address(p, stage, 1));
    copy_commit();
}

/* `later` stages have been started since this one. */
DEVICE void finish_stage(const gemm_parameters *p, uint32_t batch, uint32_t stage, uint32_t later) {
    if (later == 0)
        copy_wait(0);
    else if (later == 1)
        copy_wait(1);
    else
        copy_wait(MAX_COPIES_IN_FLIGHT - 1);
    sync_warp();
    const uint32_t to = stage_address(p, stage);
    if (p->a.by_threads)
        shift_lines(&p->a_lines, batch, TILE_M / 64, to, ninths_address(p, stage, 0));
    if (p->b.by_threads)
        shift_lines(&p->b_lines, batch, TILE_N / 64, to + TILE_M * LINE_BYTES,
                    ninths_address(p, stage, 1));
    if (p->knob & 4)
        fence_async_proxy();
    sync_warp();
    if (lane_index() == 0)
        barrier_arrive(barrier_at(STAGE_FULL, stage));
}

/* The consumers release a stage only once they have the next, so one stage is never in flight. */
DEVICE void load_segment(const gemm_parameters *p, item_loop loop, group_place place, ring *stage) {
    const uint32_t depth = p->stages > MAX_COPIES_IN_FLIGHT ? MAX_COPIES_IN_FLIGHT : p->stages - 1;
    ring oldest = *stage;
    uint32_t iteration = loop.k_first;
    uint32_t started = 0;
    NO_UNROLL for (uint32_t finished = 0; finished < loop.iterations; finished++) {
        NO_UNROLL for (; started < loop.iterations && started < finished + depth; started++) {
            barrier_wait(barrier_at(STAGE_EMPTY, stage->index), stage->parity ^ 1);
            start_stage(p, place, iteration, stage->index);
            iteration = next_iteration(loop, iteration);
            ring_advance(stage, p->stages);
        }
        finish_stage(p, place.batch, oldest.index, started - finished - 1);
        ring_advance(&oldest, p->stages);
    }
}

/* The producers of an unaligned kernel. The first also posts the work, and drives TMA. */
DEVICE void produce_by_threads(const gemm_parameters *p) {
    work_cursor cursor = start_work(p);
    ring stage = {0, 0};
    for (ring item = {0, 0};; ring_advance(&item, ITEM_SLOTS)) {
        if (thread_index() == 128 * CONSUMERS)
            post_next_item(p, &cursor, item);
        /* The item is there; and no producer falls so far behind that its slot is reused. */
        sync_warp();
        sync_threads(SYNC_PRODUCERS, PRODUCER_THREADS);
        const item_loop loop = read_item_loop(item.index);
        if (loop.iterations == 0)
            return;
        wait_for_previous_kernel();
        load_segment(p, loop, read_item_place(item.index), &stage);
    }
}

#endif
