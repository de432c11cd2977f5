/* The public face of the partitioner: a summary, and a walk over every segment. */
#include "base/error.h"
#include "base/sized.h"
#include "partition/slots.h"

#include <brim/partition.h>
#include <inttypes.h>
#include <stdbool.h>

_Static_assert((int)BRIM_SCHEDULE_DATA_PARALLEL == PARTITION_DATA_PARALLEL &&
                   (int)BRIM_SCHEDULE_SPLIT_K == PARTITION_SPLIT_K &&
                   (int)BRIM_SCHEDULE_STREAM_K == PARTITION_STREAM_K &&
                   (int)BRIM_SCHEDULE_ONE_TILE == PARTITION_ONE_TILE &&
                   (int)BRIM_SCHEDULE_TWO_TILE == PARTITION_TWO_TILE &&
                   (int)BRIM_SCHEDULE_SPLIT_TAIL == PARTITION_SPLIT_TAIL,
               "kernels number the schedules as the API does");
_Static_assert((int)BRIM_LAUNCH_STATIC == PARTITION_STATIC &&
                   (int)BRIM_LAUNCH_DYNAMIC == PARTITION_DYNAMIC &&
                   (int)BRIM_LAUNCH_NON_PERSISTENT == PARTITION_NON_PERSISTENT,
               "kernels number the launch styles as the API does");

static brim_status check_range(const char *name, int64_t value, int64_t least, int64_t most) {
    if (value >= least && value <= most)
        return BRIM_OK;
    return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                     "partition: %s (%" PRId64 ") must be from %" PRId64 " to %" PRId64, name,
                     value, least, most);
}

static brim_status check(const brim_partition *wanted) {
    if (wanted->schedule == BRIM_SCHEDULE_AUTO || !brim_schedule_name(wanted->schedule))
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "partition: schedule (%d) must be a brim_schedule other than auto",
                         (int)wanted->schedule);
    if (wanted->launch != BRIM_LAUNCH_AUTO && !brim_launch_style_name(wanted->launch))
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "partition: launch (%d) must be a brim_launch_style", (int)wanted->launch);
    BRIM_TRY(check_range("tiles", wanted->tiles, 0, BRIM_PARTITION_MAX_ITERATIONS));
    BRIM_TRY(check_range("iterations", wanted->iterations, 1, BRIM_PARTITION_MAX_ITERATIONS));
    BRIM_TRY(check_range("workers", wanted->workers, 1, BRIM_PARTITION_MAX_WORKERS));
    if (wanted->tiles > BRIM_PARTITION_MAX_ITERATIONS / wanted->iterations)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "partition: tiles x iterations (%" PRId64 " x %" PRId64
                         ") must be at most 2^62",
                         wanted->tiles, wanted->iterations);
    if (wanted->schedule == BRIM_SCHEDULE_SPLIT_K || wanted->schedule == BRIM_SCHEDULE_SPLIT_TAIL)
        BRIM_TRY(check_range("splits", wanted->splits, 1, wanted->iterations));
    if (wanted->schedule == BRIM_SCHEDULE_SPLIT_TAIL)
        BRIM_TRY(check_range("split_tiles", wanted->split_tiles, 0, wanted->tiles));
    return BRIM_OK;
}

static brim_status read_partition(const brim_partition *callers, partition *p, int *launch) {
    brim_partition wanted;
    BRIM_TRY(brim_sized_read("partition", callers, BRIM_SIZE_THROUGH(brim_partition, launch),
                             &wanted, sizeof wanted));
    BRIM_TRY(check(&wanted));
    *p = partition_make((int)wanted.schedule, wanted.tiles, wanted.iterations, wanted.workers,
                        wanted.splits, wanted.split_tiles);
    *launch = wanted.launch == BRIM_LAUNCH_AUTO ? PARTITION_STATIC : (int)wanted.launch;
    return BRIM_OK;
}

/* Takes at most one step for each worker: where tiles outnumber shares, a tile has two at most. */
static int64_t max_contributors(partition p) {
    if (!partition_shares_a_tile(p))
        return p.tiles > 0;
    if (p.splits > 0)
        return p.splits;
    if (partition_shares_in_pairs(p))
        return 2;
    int64_t most = 0;
    for (int64_t tile = p.whole_tiles; tile < p.tiles; tile++) {
        const int64_t count = partition_tile_sharers(p, tile).count;
        most = count > most ? count : most;
    }
    return most;
}

/*
 * The iterations from the start to the end of the last unit, with every share counted as a longer
 * one. Where whole tiles leave a ragged wave, its `late` workers come to the shares a tile later.
 */
static int64_t finish_time(partition p, int launch) {
    const int64_t share = p.share_iterations + (p.longer_shares > 0);
    const int64_t full_waves = p.whole_tiles / p.workers * p.iterations;
    const int64_t late = p.whole_tiles % p.workers;
    const int64_t early = p.workers - late;
    const int64_t late_start = late > 0 ? p.iterations : 0;
    if (p.shares == 0)
        return full_waves + late_start;

    /* Groups that claim work get through whole rounds of shares before the late ones join. */
    const int64_t head_start = launch == PARTITION_STATIC ? 0 : late_start / share;
    if (partition_divide_up(p.shares, early) <= head_start)
        return full_waves + late_start;
    const int64_t left = p.shares - head_start * early;
    const int64_t early_end = (head_start + partition_divide_up(left, p.workers)) * share;
    const int64_t late_end = late_start + (left + late - 1) / p.workers * share;
    return full_waves + (early_end > late_end ? early_end : late_end);
}

brim_status brim_partition_summarize(const brim_partition *description,
                                     brim_partition_summary *summary) {
    partition p;
    int launch = 0;
    BRIM_TRY(read_partition(description, &p, &launch));
    const double available = (double)p.workers * (double)finish_time(p, launch);
    const brim_partition_summary own = {
        .whole_tiles = p.whole_tiles,
        .shared_tiles = p.tiles - p.whole_tiles,
        .shares = p.shares,
        .share_iterations = p.share_iterations,
        .longer_shares = p.longer_shares,
        .groups = partition_groups(p, launch),
        .max_contributors = max_contributors(p),
        .utilization = p.tiles > 0 ? (double)(p.tiles * p.iterations) / available : 0,
    };
    return brim_sized_write("partition: summary", summary,
                            BRIM_SIZE_THROUGH(brim_partition_summary, utilization), &own,
                            sizeof own);
}

brim_status brim_partition_visit(const brim_partition *description, brim_segment_visitor visitor,
                                 void *user_data) {
    partition p;
    int launch = 0;
    BRIM_TRY(read_partition(description, &p, &launch));
    if (!visitor)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "partition: visitor must not be NULL");
    const bool fixed = launch == PARTITION_STATIC;
    const int64_t workers = fixed ? partition_groups(p, launch) : partition_units(p);
    for (int64_t worker = 0; worker < workers; worker++) {
        for (int64_t step = 0;; step++) {
            const partition_segment segment = fixed ? partition_worker_segment(p, worker, step)
                                                    : partition_unit_segment(p, worker, step);
            if (segment.tile < 0)
                break;
            const partition_sharers sharers = partition_tile_sharers(p, segment.tile);
            const brim_segment visited = {.struct_size = sizeof visited,
                                          .worker = worker,
                                          .tile = segment.tile,
                                          .k_begin = segment.k_begin,
                                          .k_end = segment.k_end,
                                          .k_first = segment.k_first,
                                          .contributors = sharers.count,
                                          .contributor = segment.share - sharers.first_share};
            if (visitor(&visited, user_data) != 0)
                return BRIM_OK;
        }
    }
    return BRIM_OK;
}
