/*
 * Every schedule and launch style covers each iteration exactly once, and what the partitioner says
 * about a partition agrees with what a walk over its segments finds.
 */
#include "harness.h"
#include "partition/slots.h"

#include <brim/partition.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct walk {
    brim_segment *segments;
    int64_t count;
    int64_t capacity;
} walk;

static int collect(const brim_segment *segment, void *user_data) {
    walk *seen = user_data;
    CHECK(seen->count < seen->capacity);
    seen->segments[seen->count++] = *segment;
    return 0;
}

static int by_tile_then_k(const void *left, const void *right) {
    const brim_segment *a = left;
    const brim_segment *b = right;
    if (a->tile != b->tile)
        return a->tile < b->tile ? -1 : 1;
    return (a->k_begin > b->k_begin) - (a->k_begin < b->k_begin);
}

/* The table of schedules, written out a second time. */
static int64_t expected_shared_tiles(const brim_partition *wanted) {
    const int64_t ragged = wanted->tiles % wanted->workers;
    const int64_t two_waves = wanted->tiles > wanted->workers ? wanted->workers + ragged : ragged;
    switch (wanted->schedule) {
    case BRIM_SCHEDULE_SPLIT_K:
        return wanted->splits > 1 ? wanted->tiles : 0;
    case BRIM_SCHEDULE_SPLIT_TAIL:
        return wanted->splits > 1 ? wanted->split_tiles : 0;
    case BRIM_SCHEDULE_STREAM_K:
        return wanted->tiles;
    case BRIM_SCHEDULE_ONE_TILE:
        return ragged;
    case BRIM_SCHEDULE_TWO_TILE:
        return ragged > 0 && two_waves * wanted->iterations >= wanted->workers ? two_waves : 0;
    default:
        return 0;
    }
}

/* Plays the launch through: a unit goes to its own worker, or to whichever comes free first. */
static int64_t simulate_finish_time(const brim_partition *wanted, const walk *seen,
                                    int64_t equal_part_iterations) {
    int64_t *busy = test_allocate(wanted->workers, sizeof *busy);
    int64_t finish = 0;
    int64_t worker = 0;
    for (int64_t i = 0; i < seen->count; i++) {
        const brim_segment *segment = &seen->segments[i];
        if (wanted->launch == BRIM_LAUNCH_STATIC)
            worker = segment->worker;
        else if (i == 0 || segment->worker != segment[-1].worker)
            for (int64_t other = 0; other < wanted->workers; other++)
                worker = busy[other] < busy[worker] ? other : worker;
        busy[worker] += equal_part_iterations && segment->contributors > 1
                            ? equal_part_iterations
                            : segment->k_end - segment->k_begin;
        finish = busy[worker] > finish ? busy[worker] : finish;
    }
    free(busy);
    return finish;
}

static void check_workers(const brim_partition *wanted, partition p,
                          const brim_partition_summary *summary, const walk *seen) {
    int64_t workers = 0;
    for (int64_t i = 0; i < seen->count; i++) {
        workers += seen->segments[i].worker == workers;
        CHECK_EQUAL(seen->segments[i].worker, workers - 1);
    }
    if (wanted->launch == BRIM_LAUNCH_DYNAMIC)
        CHECK_EQUAL(summary->groups, partition_min(workers, wanted->workers));
    else
        CHECK_EQUAL(summary->groups, workers);
    if (wanted->launch == BRIM_LAUNCH_STATIC)
        CHECK(workers <= wanted->workers);
    else
        CHECK_EQUAL(workers, summary->whole_tiles + summary->shares);

    const int64_t part = p.splits > 0 ? (p.iterations + p.splits - 1) / p.splits : 0;
    const int64_t finish = simulate_finish_time(wanted, seen, part);
    const double utilization =
        finish ? (double)(p.tiles * p.iterations) / (double)(finish * p.workers) : 0;
    CHECK(fabs(summary->utilization - utilization) < 1e-12);
}

/* Needs the segments sorted. Gives the most contributors to a tile. */
static int64_t check_cover(partition p, const walk *seen) {
    int64_t most = 0;
    int64_t next = 0;
    for (int64_t tile = 0; tile < p.tiles; tile++) {
        const int64_t first = next;
        for (int64_t k = 0; k < p.iterations; k = seen->segments[next++].k_end) {
            CHECK(next < seen->count);
            const brim_segment *segment = &seen->segments[next];
            CHECK_EQUAL(segment->tile, tile);
            CHECK_EQUAL(segment->k_begin, k);
            CHECK(segment->k_begin <= segment->k_first && segment->k_first < segment->k_end);
            CHECK(segment->k_end <= p.iterations);
            CHECK_EQUAL(segment->contributor, next - first);
        }
        for (int64_t i = first; i < next; i++)
            CHECK_EQUAL(seen->segments[i].contributors, next - first);
        CHECK(tile >= p.whole_tiles || next - first == 1);
        most = next - first > most ? next - first : most;
    }
    CHECK_EQUAL(next, seen->count);
    return most;
}

static void take(bool *taken, int64_t count, int64_t index) {
    CHECK(index >= 0 && index < count);
    CHECK(!taken[index]);
    taken[index] = true;
}

static void check_slots(partition p, bool one_for_a_pair) {
    const int64_t slots = partition_slots(p, one_for_a_pair);
    const int64_t counters = partition_counters(p);
    bool *slot_taken = test_allocate(slots, sizeof(bool));
    bool *counter_taken = test_allocate(counters, sizeof(bool));
    for (int64_t tile = p.whole_tiles; tile < p.tiles; tile++) {
        const partition_sharers sharers = partition_tile_sharers(p, tile);
        if (sharers.count == 1)
            continue;
        take(counter_taken, counters, partition_counter(p, tile, sharers));
        const int64_t first = partition_first_slot(p, tile, sharers, one_for_a_pair);
        for (int64_t i = 0; i < (one_for_a_pair ? 1 : sharers.count); i++)
            take(slot_taken, slots, first + i);
    }
    free(slot_taken);
    free(counter_taken);
}

/* Worker c starts at c * q + min(c, e), and runs q iterations, or q + 1 if c < e. */
static void check_even_shares(partition p, const walk *seen) {
    const int64_t shared_iterations = (p.tiles - p.whole_tiles) * p.iterations;
    const int64_t quotient = shared_iterations / p.workers;
    const int64_t remainder = shared_iterations % p.workers;
    for (int64_t i = 0; i < seen->count; i++) {
        const brim_segment *segment = &seen->segments[i];
        if (segment->tile < p.whole_tiles)
            continue;
        const int64_t origin = (segment->tile - p.whole_tiles) * p.iterations;
        const int64_t share = segment->worker;
        const int64_t begin = share * quotient + partition_min(share, remainder);
        CHECK(origin + segment->k_begin >= begin);
        CHECK(origin + segment->k_end <= begin + quotient + (share < remainder));
    }
}

static void check_partition(const brim_partition *wanted) {
    test_context("%s, %s: %" PRId64 " tiles of %" PRId64 ", %" PRId64 " workers, %" PRId64
                 " splits of %" PRId64 " tiles",
                 brim_schedule_name(wanted->schedule), brim_launch_style_name(wanted->launch),
                 wanted->tiles, wanted->iterations, wanted->workers, wanted->splits,
                 wanted->split_tiles);
    const partition p = partition_make((int)wanted->schedule, wanted->tiles, wanted->iterations,
                                       wanted->workers, wanted->splits, wanted->split_tiles);
    brim_partition_summary summary = {.struct_size = sizeof summary};
    CHECK_OK(brim_partition_summarize(wanted, &summary));
    CHECK_EQUAL(summary.shared_tiles, expected_shared_tiles(wanted));

    walk seen = {.capacity = p.tiles + summary.shares};
    seen.segments = test_allocate(seen.capacity, sizeof *seen.segments);
    CHECK_OK(brim_partition_visit(wanted, collect, &seen));
    check_workers(wanted, p, &summary, &seen);
    if (p.splits == 0 && wanted->launch == BRIM_LAUNCH_STATIC)
        check_even_shares(p, &seen);

    qsort(seen.segments, seen.count, sizeof *seen.segments, by_tile_then_k);
    const int64_t most = check_cover(p, &seen);
    free(seen.segments);
    CHECK_EQUAL(summary.max_contributors, most);
    CHECK_EQUAL(partition_shares_a_tile(p), most > 1);
    if (most > 1)
        check_slots(p, false);
    if (most > 1 && partition_shares_in_pairs(p)) {
        CHECK_EQUAL(most, 2);
        check_slots(p, true);
    }
}

static void check_each_launch(brim_partition wanted) {
    for (int launch = BRIM_LAUNCH_STATIC; launch <= BRIM_LAUNCH_NON_PERSISTENT; launch++) {
        wanted.launch = launch;
        check_partition(&wanted);
    }
}

static void check_each_schedule(brim_partition wanted) {
    for (int schedule = 1; schedule <= BRIM_SCHEDULE_SPLIT_TAIL; schedule++) {
        const bool tail = schedule == BRIM_SCHEDULE_SPLIT_TAIL;
        const int64_t splits = tail || schedule == BRIM_SCHEDULE_SPLIT_K ? wanted.iterations : 1;
        wanted.schedule = schedule;
        for (wanted.splits = 1; wanted.splits <= splits; wanted.splits++)
            for (wanted.split_tiles = 0; wanted.split_tiles <= (tail ? wanted.tiles : 0);
                 wanted.split_tiles++)
                check_each_launch(wanted);
    }
}

static void check_all_up_to(int64_t tiles, int64_t iterations, int64_t workers) {
    brim_partition wanted = {.struct_size = sizeof wanted};
    for (wanted.tiles = 0; wanted.tiles <= tiles; wanted.tiles++)
        for (wanted.iterations = 1; wanted.iterations <= iterations; wanted.iterations++)
            for (wanted.workers = 1; wanted.workers <= workers; wanted.workers++)
                check_each_schedule(wanted);
}

/* From 1 to 2^bits, with small values as likely as large ones. */
static int64_t random_size(uint64_t *seed, int bits) {
    return test_random_between(seed, 1, INT64_C(1) << test_random_between(seed, 0, bits));
}

/* Iterations pass 2^32, where the partitioner changes its way of dividing. */
static void check_seeded(uint64_t seed, int cases) {
    for (int i = 0; i < cases; i++) {
        brim_partition wanted = {.struct_size = sizeof wanted,
                                 .schedule = 1 + i % BRIM_SCHEDULE_SPLIT_TAIL};
        wanted.tiles = random_size(&seed, 12);
        wanted.iterations = random_size(&seed, 38);
        wanted.workers = i % 5 == 0 ? 132 : random_size(&seed, 10);
        wanted.splits = partition_min(random_size(&seed, 4), wanted.iterations);
        wanted.split_tiles = test_random_between(&seed, 0, wanted.tiles);
        check_each_launch(wanted);
    }
}

TEST(all_small_partitions) {
    check_all_up_to(17, 9, 8);
}

TEST(seeded_large_partitions) {
    check_seeded(1, 900);
}

EXTENDED_TEST(all_medium_partitions) {
    check_all_up_to(36, 14, 17);
}

EXTENDED_TEST(many_seeded_large_partitions) {
    check_seeded(2, 12000);
}
