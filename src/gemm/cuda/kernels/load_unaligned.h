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
 * What lies past the line's end becomes zero. What comes before its start in the same aligned run
 * is read, and no allocation starts inside such a run. One may end inside the operand's last run.
 */
DEVICE void copy_run(const gemm_input *input, const line_source *source, source_tile from,
                     uint32_t to, int32_t block, int32_t line, int32_t run) {
    const uint64_t start = from.corner + line * source->line_bytes;
    const int32_t elements = line_elements(input, from, block, line);
    const int32_t bytes = elements ? (int32_t)(start & 15) + 2 * elements - 16 * run : 0;
    const uint64_t address = (start & ~15ULL) + 16 * run + block * block_bytes(input, source);
    if (bytes > 0 && address + 16 <= source->span_end) {
        copy_async(to, address, bytes < 16 ? bytes : 16);
        return;
    }
    const uint32_t zeros[4] = {0, 0, 0, 0};
    shared_store4(to, zeros);
    NO_UNROLL for (int32_t at = 0; at < bytes; at += 4) {
        const uint32_t high = at + 2 < bytes ? global_load_half(address + at + 2) : 0;
        shared_store(to + at, global_load_half(address + at) | high << 16);
    }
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

/* What a lane shifts at once: `runs` runs of one line. 4 covers two blocks, and 2 covers one. */
typedef struct lane_runs {
    uint32_t first; /* offsets: in the tile, of its first run */
    uint32_t next;  /* and of the run that follows its last, which may be among the ninths */
    int next_is_ninth;
} lane_runs;

DEVICE lane_runs locate_lane_runs(uint32_t runs) {
    const uint32_t line = first_own_line() + lane_index() % 8;
    const uint32_t block = lane_index() / 8 * runs / 8;
    const uint32_t first = lane_index() / 8 * runs % 8;
    const lane_runs own = {run_address(0, 0, block, line, first),
                           run_address(0, 0, block, line, first + runs), first + runs == 8};
    return own;
}

/* For a constant number of runs. */
DEVICE void shift_runs(lane_runs own, int runs, uint32_t tile, uint32_t ninths,
                       uint32_t shift_bytes) {
    uint32_t words[4 * 5];
    UNROLL for (int i = 0; i < runs; i++) shared_load4((tile + own.first) ^ 16 * i, words + 4 * i);
    shared_load4((own.next_is_ninth ? ninths : tile) + own.next, words + 4 * runs);
    shift_words(words, 4 * runs, shift_bytes);
    sync_warp(); /* the lane before has read this one's first run */
    UNROLL for (int i = 0; i < runs; i++) shared_store4((tile + own.first) ^ 16 * i, words + 4 * i);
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
typedef struct operand_copier {
    uint64_t corner;     /* of the tile at k = 0, rounded down to a run */
    uint32_t offsets[3]; /* from there: of a lane's two lines in the first block, and its ninth */
    int32_t blocks[3];   /* how many blocks have each of those inside */
    uint32_t shift_bytes;
} operand_copier;

/* What a thread works out once for a segment. */
typedef struct copier {
    operand_copier operands[2];
    uint32_t run; /* offsets in a stage's tile, and among its ninths, of what the lane copies */
    uint32_t ninth;
    lane_runs of_two_blocks;
    lane_runs of_one_block;
} copier;

DEVICE operand_copier locate_whole_runs(const gemm_parameters *p, int side, group_place place) {
    const gemm_input *input = &p->inputs[side];
    const line_source *source = &p->input_lines[side];
    const source_tile from = source_on_side(p, side, place, 0);
    const uint32_t line_bytes = (uint32_t)source->line_bytes;
    /* Tiles and blocks start at multiples of eight, so a line's shift is the same in all. */
    operand_copier own = {from.corner & ~15ULL,
                          {0, 0, 0},
                          {0, 0, 0},
                          ((uint32_t)from.corner + lane_index() * line_bytes) % 16};
    UNROLL for (int i = 0; i < 3; i++) {
        const int32_t block = i < 2 ? 0 : (int32_t)lane_index() / 8;
        const int32_t line =
            (int32_t)(first_own_line() + (i < 2 ? lane_index() / 8 + 4 * i : lane_index() % 8));
        const int32_t run = i < 2 ? (int32_t)lane_index() % 8 : 8;
        const uint32_t start = (uint32_t)from.corner % 16 + line * line_bytes;
        const int32_t left = input->mn_major ? from.positions + (int32_t)(start % 16) / 2 - 8 * run
                                             : from.lines - line;
        own.offsets[i] = (start & ~15U) + 16 * run + block * input->block_bytes;
        own.blocks[i] = block < blocks_on_side(side) ? (left + 63) / 64 - block : 0;
    }
    return own;
}

DEVICE copier prepare_copier(const gemm_parameters *p, group_place place) {
    const uint32_t lane = lane_index();
    const copier own = {{locate_whole_runs(p, 0, place), locate_whole_runs(p, 1, place)},
                        run_address(0, 0, 0, first_own_line() + lane / 8, lane % 8),
                        run_address(0, 0, lane / 8, first_own_line() + lane % 8, 8),
                        locate_lane_runs(4),
                        locate_lane_runs(2)};
    return own;
}

DEVICE void copy_whole_runs(const gemm_parameters *p, int side, const copier *own,
                            uint32_t iteration, uint32_t stage) {
    const gemm_input *input = &p->inputs[side];
    const operand_copier *operand = &own->operands[side];
    const uint64_t corner = operand->corner + (uint64_t)iteration * input->iteration_bytes;
    UNROLL for (uint32_t i = 0; i < 2; i++) {
        /* The second line is four further on, which also changes its swizzle. */
        const uint32_t to = (tile_address(p, side, stage) + own->run) ^ i * (4 * LINE_BYTES + 64);
        UNROLL for (int32_t block = 0; block < blocks_on_side(side); block++) {
            if (block < operand->blocks[i])
                copy_async(to + block * BLOCK_BYTES,
                           corner + (operand->offsets[i] + block * input->block_bytes), 16);
        }
    }
    if (operand->blocks[2] > 0)
        copy_async(ninths_address(p, side, stage) + own->ninth, corner + operand->offsets[2], 16);
}

DEVICE void shift_operand(const gemm_parameters *p, int side, const copier *own, uint32_t stage) {
    UNROLL for (int32_t block = 0; block < blocks_on_side(side); block += 2) {
        const int two = block + 1 < blocks_on_side(side);
        shift_runs(two ? own->of_two_blocks : own->of_one_block, two ? 4 : 2,
                   tile_address(p, side, stage) + block * BLOCK_BYTES,
                   ninths_address(p, side, stage) + block * 64 * 16,
                   own->operands[side].shift_bytes);
    }
}

/* For a constant `side`. The first two warps also arrive for TMA, on behalf of A and of B. */
DEVICE void start_operand(const gemm_parameters *p, int side, uint32_t warp, group_place place,
                          const tma_operand *operand, const copier *own, uint32_t iteration,
                          uint32_t stage) {
    const gemm_input *input = &p->inputs[side];
    if (warp == (uint32_t)side && elect_one()) {
        if (input->by_threads)
            barrier_arrive(barrier_at(STAGE_FULL, stage));
        else
            load_stage(p, operand, 0, input->mn_major, iteration, stage);
    }
    if (iteration < input->whole_iterations)
        copy_whole_runs(p, side, own, iteration, stage);
    else if (input->by_threads)
        copy_lines(input, &p->input_lines[side], source_on_side(p, side, place, iteration),
                   blocks_on_side(side), tile_address(p, side, stage),
                   ninths_address(p, side, stage));
}

/* `later` stages have been started since this one. */
DEVICE void finish_stage(const gemm_parameters *p, const copier *own, uint32_t stage,
                         uint32_t later) {
    if (later == 0)
        copy_wait(0);
    else if (later == 1)
        copy_wait(1);
    else
        copy_wait(MAX_COPIES_IN_FLIGHT - 1);
    sync_warp();
    UNROLL for (int side = 0; side < 2; side++) {
        if (p->inputs[side].shifted)
            shift_operand(p, side, own, stage);
    }
    fence_async_proxy();
    sync_warp();
    if (lane_index() == 0)
        barrier_arrive(barrier_at(STAGE_FULL, stage));
}

/* The consumers release a stage only once they have the next, so one stage is never in flight; nor
 * is a second, if it can be spared, so that the producers need not wait for them. */
DEVICE void copy_segment(const gemm_parameters *p, uint32_t warp, item_loop loop, group_place place,
                         ring *stage) {
    const copier own = prepare_copier(p, place);
    const tma_operand operand = describe_operand(p, (int)warp % 2, place);
    const uint32_t depth = p->stages >= 5 ? MAX_COPIES_IN_FLIGHT : p->stages >= 3 ? 2 : 1;
    ring oldest = *stage;
    uint32_t iteration = loop.k_first;
    uint32_t started = 0;
    NO_UNROLL for (uint32_t finished = 0; finished < loop.iterations; finished++) {
        NO_UNROLL for (; started < loop.iterations && started < finished + depth; started++) {
            barrier_wait(barrier_at(STAGE_EMPTY, stage->index), stage->parity ^ 1);
            UNROLL for (int side = 0; side < 2; side++)
                start_operand(p, side, warp, place, &operand, &own, iteration, stage->index);
            copy_commit();
            iteration = next_iteration(loop, iteration);
            ring_advance(stage, p->stages);
        }
        finish_stage(p, &own, oldest.index, started - finished - 1);
        ring_advance(&oldest, p->stages);
    }
}

/* The producers of an unaligned kernel. The first also posts the work. */
DEVICE void produce_by_threads(const gemm_parameters *p, uint32_t warp) {

    work_cursor cursor = start_work(p);
    ring stage = {0, 0};
    int written = cursor.step > 0;
    for (ring item = {0, 0};; ring_advance(&item, ITEM_SLOTS), written = 0) {
        if (warp == 0 && elect_one()) {
            if (written)
                barrier_arrive(barrier_at(ITEM_POSTED, 0));
            else
                post_next_item(p, &cursor, item);
        }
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
