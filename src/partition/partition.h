/*
 * The partitioner: who computes which K range of which tile.
 *
 * This one source serves the host and every kernel, so it holds values only and compiles as C, CUDA
 * and OpenCL C. The first `whole_tiles` tiles are never cut. The iterations of the rest are cut
 * into `shares`, either evenly across tile borders or into equal parts of each tile. A unit of work
 * is a whole tile or a share; a segment is what a unit holds of one tile.
 */
#ifndef BRIM_PARTITION_PARTITION_H
#define BRIM_PARTITION_PARTITION_H

#include "partition/values.h"

/* The values of brim_schedule, which a kernel cannot include. */
enum {
    PARTITION_DATA_PARALLEL = 1,
    PARTITION_SPLIT_K = 2,
    PARTITION_STREAM_K = 3,
    PARTITION_ONE_TILE = 4,
    PARTITION_TWO_TILE = 5,
    PARTITION_SPLIT_TAIL = 6,
};

/* The values of brim_launch_style. */
enum {
    PARTITION_STATIC = 1,
    PARTITION_DYNAMIC = 2,
    PARTITION_NON_PERSISTENT = 3,
};

typedef struct partition {
    partition_int tiles;
    partition_int iterations; /* for each tile */
    partition_int workers;
    partition_int whole_tiles;
    partition_int shares;
    partition_int splits;           /* the equal parts of a shared tile; 0 for even shares */
    partition_int share_iterations; /* the length of a share */
    partition_int longer_shares;    /* the first ones, of all or of a split tile, run one more */
} partition;

typedef struct partition_segment {
    partition_int tile; /* negative: there is no such segment */
    partition_int k_begin;
    partition_int k_end;
    partition_int k_first; /* the loop starts here and wraps around from k_end to k_begin */
    partition_int share;   /* the share that holds it; negative for a whole tile */
} partition_segment;

/* The shares that touch one tile. They are consecutive, and in K order. */
typedef struct partition_sharers {
    partition_int first_share;
    partition_int count;
} partition_sharers;

PARTITION_FUNCTION partition_int partition_tiles_to_share(int schedule, partition_int tiles,
                                                          partition_int iterations,
                                                          partition_int workers,
                                                          partition_int split_tiles) {
    if (schedule == PARTITION_DATA_PARALLEL)
        return 0;
    if (schedule == PARTITION_SPLIT_K || schedule == PARTITION_STREAM_K)
        return tiles;
    if (schedule == PARTITION_SPLIT_TAIL)
        return split_tiles;
    const partition_int ragged = tiles - partition_divide(tiles, workers) * workers;
    if (schedule == PARTITION_ONE_TILE || ragged == 0)
        return ragged;
    const partition_int shared = tiles > workers ? workers + ragged : tiles;
    return shared * iterations < workers ? 0 : shared;
}

/*
 * Needs iterations >= 1, workers >= 1 and a tiles * iterations that fits. The two split schedules
 * need 1 <= splits <= iterations, and split-tail needs split_tiles <= tiles.
 */
PARTITION_FUNCTION partition partition_make(int schedule, partition_int tiles,
                                            partition_int iterations, partition_int workers,
                                            partition_int splits, partition_int split_tiles) {
    partition p = {tiles, iterations, workers, tiles, 0, 0, 0, 0};
    const partition_int shared =
        partition_tiles_to_share(schedule, tiles, iterations, workers, split_tiles);
    const int equal_parts = schedule == PARTITION_SPLIT_K || schedule == PARTITION_SPLIT_TAIL;
    if (shared == 0 || (equal_parts && splits == 1))
        return p;
    const partition_int length = equal_parts ? iterations : shared * iterations;
    const partition_int pieces = equal_parts ? splits : partition_min(workers, length);
    p.whole_tiles = tiles - shared;
    p.shares = equal_parts ? shared * splits : pieces;
    p.splits = equal_parts ? splits : 0;
    p.share_iterations = partition_divide(length, pieces);
    p.longer_shares = length - p.share_iterations * pieces;
    return p;
}

PARTITION_FUNCTION partition_int partition_units(partition p) {
    return p.whole_tiles + p.shares;
}

/* The size of the grid. */
PARTITION_FUNCTION partition_int partition_groups(partition p, int launch) {
    const partition_int units = partition_units(p);
    return launch == PARTITION_NON_PERSISTENT ? units : partition_min(p.workers, units);
}

/* Where the given piece starts, within all shared iterations or within one split tile. */
PARTITION_FUNCTION partition_int partition_piece_begin(partition p, partition_int piece) {
    return piece * p.share_iterations + partition_min(piece, p.longer_shares);
}

/* The inverse: the piece that holds an iteration. */
PARTITION_FUNCTION partition_int partition_piece_of(partition p, partition_int iteration) {
    return iteration < p.longer_shares * (p.share_iterations + 1)
               ? partition_divide(iteration, p.share_iterations + 1)
               : partition_divide(iteration - p.longer_shares, p.share_iterations);
}

/* Exactly who shares a tile. A whole tile has one contributor and no share. */
PARTITION_FUNCTION partition_sharers partition_tile_sharers(partition p, partition_int tile) {
    const partition_int shared_tile = tile - p.whole_tiles;
    partition_sharers sharers = {-1, 1};
    if (shared_tile >= 0 && p.splits > 0) {
        sharers.first_share = shared_tile * p.splits;
        sharers.count = p.splits;
    } else if (shared_tile >= 0 && p.share_iterations > 0) {
        sharers.first_share = partition_piece_of(p, shared_tile * p.iterations);
        sharers.count =
            partition_piece_of(p, (shared_tile + 1) * p.iterations - 1) - sharers.first_share + 1;
    }
    return sharers;
}

PARTITION_FUNCTION partition_segment partition_whole_tile(partition p, partition_int tile,
                                                          partition_int k_first) {
    const partition_segment segment = {tile, 0, p.iterations, k_first, -1};
    return segment;
}

/*
 * A share runs from its last tile to its first, which keeps K in step between workers, and so their
 * operands in cache: first the segment that starts at k = 0, then any tiles that it holds whole,
 * rotated to start where that segment stopped, then the segment that ends a tile.
 */
PARTITION_FUNCTION partition_segment partition_share_segment(partition p, partition_int share,
                                                             partition_int step) {
    partition_segment segment = {-1, 0, 0, 0, share};
    if (p.splits > 0) {
        const partition_int shared_tile = partition_divide(share, p.splits);
        const partition_int part = share - shared_tile * p.splits;
        segment.tile = step == 0 ? p.whole_tiles + shared_tile : -1;
        segment.k_begin = segment.k_first = partition_piece_begin(p, part);
        segment.k_end = partition_piece_begin(p, part + 1);
        return segment;
    }
    const partition_int begin = partition_piece_begin(p, share);
    const partition_int end = partition_piece_begin(p, share + 1);
    const partition_int last = partition_divide(end - 1, p.iterations);
    const partition_int origin = (last - step) * p.iterations;
    if (origin + p.iterations <= begin)
        return segment;
    const partition_int head = end - last * p.iterations;
    segment.tile = p.whole_tiles + last - step;
    segment.k_begin = begin > origin ? begin - origin : 0;
    segment.k_end = step == 0 ? head : p.iterations;
    segment.k_first = step > 0 && begin <= origin && head < p.iterations ? head : segment.k_begin;
    return segment;
}

/* Segment `step` of a unit, for dynamic and non-persistent launches. */
PARTITION_FUNCTION partition_segment partition_unit_segment(partition p, partition_int unit,
                                                            partition_int step) {
    if (unit >= p.whole_tiles && unit < partition_units(p))
        return partition_share_segment(p, unit - p.whole_tiles, step);
    return partition_whole_tile(p, step == 0 && unit < p.whole_tiles ? unit : -1, 0);
}

/*
 * Segment `step` of a worker, for static launches. Units go round robin. A worker with an even
 * share runs its whole tiles inside that share, after the segment that starts at k = 0, to stay in
 * step. Their rotation follows from the tile's index, not from timing.
 */
PARTITION_FUNCTION partition_segment partition_worker_segment(partition p, partition_int worker,
                                                              partition_int step) {
    if (p.splits > 0 || worker >= p.shares) {
        const partition_int unit = worker + step * p.workers;
        return p.splits > 0 ? partition_unit_segment(p, unit, 0)
                            : partition_whole_tile(p, unit < p.whole_tiles ? unit : -1, 0);
    }
    const partition_segment head = partition_share_segment(p, worker, 0);
    const partition_int leading = head.k_begin == 0 && head.k_end < p.iterations;
    const partition_int waves = partition_divide(p.whole_tiles, p.workers);
    if (step < leading)
        return head;
    if (step - leading < waves)
        return partition_whole_tile(p, worker + (step - leading) * p.workers,
                                    leading ? head.k_end : 0);
    return partition_share_segment(p, worker, step - waves);
}

#endif
