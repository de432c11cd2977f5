/*
 * The load phase for operands that TMA cannot take. Each line of a stage starts somewhere in a run
 * of 16 bytes, so threads copy the nine aligned runs that hold it, asynchronously, and some
 * iterations later shift it into place. Each warp has eight lines of every block, from start to
 * end.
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
    const uint32_t shift_bytes =
        ((uint32_t)source->address + batch * (uint32_t)source->batch_bytes +
         lane_index() * (uint32_t)source->line_bytes) %
        16;
    UNROLL for (int32_t block = 0; block < blocks; block += 2)
        shift_runs(tile, ninths, block, block + 1 < blocks ? 4 : 2, shift_bytes);
}

DEVICE int32_t blocks_on_side(int side) {
    return (side ? TILE_N : TILE_M) / 64;
}

DEVICE uint32_t tile_address(const gemm_parameters *p, int side, uint32_t stage) {
    return stage_address(p, stage) + side * TILE_M * LINE_BYTES;
}

/* The ninth runs of B's lines follow the stage's tiles, and those of A's end it. */
DEVICE uint32_t ninths_address(const gemm_parameters *p, int side, uint32_t stage) {
    return side ? stage_address(p, stage) + (TILE_M + TILE_N) * LINE_BYTES
                : stage_address(p, stage + 1) - 16 * TILE_M;
}

DEVICE source_tile source_on_side(const gemm_parameters *p, int side, group_place place,
                                  uint32_t iteration) {
    return locate_source(&p->inputs[side], &p->input_lines[side], 64 * blocks_on_side(side),
                         side ? place.column : place.row, place.batch, iteration);
}

/*
 * Away from the end of K, whole runs can be copied, as more of the operand follows each. Those that
 * lie outside it are left out: they reach only sums outside the output.
 */
typedef struct whole_runs {
    uint64_t addresses[3]; /* at k = 0: of a lane's two lines in the first block, and its ninth */
    uint32_t blocks;       /* for each of the three, a byte: how many blocks have it inside */
} whole_runs;

DEVICE whole_runs locate_whole_runs(const gemm_parameters *p, int side, group_place place) {
    const gemm_input *input = &p->inputs[side];
    const line_source *source = &p->input_lines[side];
    const source_tile from = source_on_side(p, side, place, 0);
    whole_runs runs = {{0, 0, 0}, 0};
    UNROLL for (int i = 0; i < 3; i++) {
        const int32_t block = i < 2 ? 0 : (int32_t)lane_index() / 8;
        const int32_t line =
            (int32_t)(first_own_line() + (i < 2 ? lane_index() / 8 + 4 * i : lane_index() % 8));
        const int32_t run = i < 2 ? (int32_t)lane_index() % 8 : 8;
        const uint64_t start = from.corner + line * source->line_bytes;
        const int32_t left = input->mn_major ? from.positions + (int32_t)(start & 15) / 2 - 8 * run
                                             : from.lines - line;
        runs.addresses[i] = (start & ~15ULL) + 16 * run + block * block_bytes(input, source);
        runs.blocks |= (uint32_t)clamp_count((left + 63) / 64 - block, 4) << 8 * i;
    }
    return runs;
}

DEVICE void copy_whole_runs(const gemm_parameters *p, int side, const whole_runs *runs,
                            uint32_t iteration, uint32_t stage) {
    const gemm_input *input = &p->inputs[side];
    const line_source *source = &p->input_lines[side];
    const int64_t k_bytes = iteration * (input->mn_major ? 64 * source->line_bytes : LINE_BYTES);
    const uint32_t lane = lane_index();
    const uint32_t first = first_own_line();
    UNROLL for (uint32_t i = 0; i < 2; i++) {
        const uint32_t to =
            run_address(tile_address(p, side, stage), 0, 0, first + lane / 8 + 4 * i, lane % 8);
        UNROLL for (uint32_t block = 0; block < (uint32_t)blocks_on_side(side); block++) {
            if (block < (runs->blocks >> 8 * i & 0xff))
                copy_async(to + block * BLOCK_BYTES,
                           runs->addresses[i] + k_bytes + block * block_bytes(input, source), 16);
        }
    }
    if (runs->blocks >> 16 && lane / 8 < (uint32_t)blocks_on_side(side))
        copy_async(run_address(0, ninths_address(p, side, stage), lane / 8, first + lane % 8, 8),
                   runs->addresses[2] + k_bytes, 16);
}

/* For a constant `side`. The first two warps also arrive for TMA, on behalf of A and of B. */
DEVICE void start_operand(const gemm_parameters *p, int side, uint32_t warp, group_place place,
                          const whole_runs *runs, uint32_t iteration, uint32_t stage) {
    const gemm_input *input = &p->inputs[side];
    if (warp == (uint32_t)side && elect_one()) {
        const tma_operand operand = describe_operand(p, side, place);
        if (input->by_threads)
            barrier_arrive(barrier_at(STAGE_FULL, stage));
        else
            load_stage(p, &operand, 0, input->mn_major, iteration, stage);
    }
    if (iteration < input->whole_iterations)
        copy_whole_runs(p, side, runs, iteration, stage);
    else if (input->by_threads)
        copy_lines(input, &p->input_lines[side], source_on_side(p, side, place, iteration),
                   blocks_on_side(side), tile_address(p, side, stage),
                   ninths_address(p, side, stage));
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
    UNROLL for (int side = 0; side < 2; side++) {
        if (p->inputs[side].by_threads)
            shift_lines(&p->input_lines[side], batch, blocks_on_side(side),
                        tile_address(p, side, stage), ninths_address(p, side, stage));
    }
    if (!(p->knob & 4))
        fence_async_proxy();
    sync_warp();
    if (lane_index() == 0)
        barrier_arrive(barrier_at(STAGE_FULL, stage));
}

/* The consumers release a stage only once they have the next, so one stage is never in flight. */
DEVICE void copy_segment(const gemm_parameters *p, uint32_t warp, item_loop loop, group_place place,
                         ring *stage) {
    const whole_runs runs[2] = {locate_whole_runs(p, 0, place), locate_whole_runs(p, 1, place)};
    const uint32_t depth = p->stages > MAX_COPIES_IN_FLIGHT ? MAX_COPIES_IN_FLIGHT : p->stages - 1;
    ring oldest = *stage;
    uint32_t iteration = loop.k_first;
    uint32_t started = 0;
    NO_UNROLL for (uint32_t finished = 0; finished < loop.iterations; finished++) {
        NO_UNROLL for (; started < loop.iterations && started < finished + depth; started++) {
            barrier_wait(barrier_at(STAGE_EMPTY, stage->index), stage->parity ^ 1);
            UNROLL for (int side = 0; side < 2; side++)
                start_operand(p, side, warp, place, &runs[side], iteration, stage->index);
            copy_commit();
            iteration = next_iteration(loop, iteration);
            ring_advance(stage, p->stages);
        }
        finish_stage(p, place.batch, oldest.index, started - finished - 1);
        ring_advance(&oldest, p->stages);
    }
}

/* The producers of an unaligned kernel. The first also posts the work. */
DEVICE void produce_by_threads(const gemm_parameters *p, uint32_t warp) {
    work_cursor cursor = start_work(p);
    ring stage = {0, 0};
    int first = 1;
    for (ring item = {0, 0};; ring_advance(&item, ITEM_SLOTS), first = 0) {
        if (warp == 0 && elect_one())
            post_item(p, &cursor, item, first);
        /* The item is there; and no producer falls so far behind that its slot is reused. */
        sync_warp();
        sync_threads(SYNC_PRODUCERS, PRODUCER_THREADS);
        const item_loop loop = read_item_loop(item.index);
        if (loop.iterations == 0)
            return;
        wait_for_previous_kernel();
        copy_segment(p, warp, loop, read_item_place(item.index), &stage);
    }
}

#endif
