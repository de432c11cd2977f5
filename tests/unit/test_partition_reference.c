/* The partitioner's public face: the values that Composable Kernel's tests expect, and limits. */
#include "harness.h"

#include <brim/partition.h>

static brim_partition two_tile(int64_t tiles, int64_t iterations, int64_t workers,
                               brim_launch_style launch) {
    return (brim_partition){.struct_size = sizeof(brim_partition),
                            .tiles = tiles,
                            .iterations = iterations,
                            .workers = workers,
                            .schedule = BRIM_SCHEDULE_TWO_TILE,
                            .launch = launch};
}

static brim_partition_summary summarize(brim_partition partition) {
    brim_partition_summary summary = {.struct_size = sizeof summary};
    CHECK_OK(brim_partition_summarize(&partition, &summary));
    return summary;
}

TEST(two_tile_gives_the_reference_values) {
    static const struct {
        int64_t tiles, workers;
        brim_launch_style launch;
        int64_t shared, whole, share_iterations, longer_shares, groups;
    } rows[] = {
        {2, 3, BRIM_LAUNCH_STATIC, 2, 0, 1, 1, 3},         /* 4 x 4 x 16 in tiles of 4 x 2 x 8 */
        {6, 3, BRIM_LAUNCH_STATIC, 0, 6, 0, 0, 3},         /* 12 x 4 x 16, 4 x 2 x 8 */
        {7, 3, BRIM_LAUNCH_NON_PERSISTENT, 4, 3, 2, 2, 6}, /* 28 x 4 x 16, 4 x 4 x 8 */
        {1, 4, BRIM_LAUNCH_STATIC, 0, 1, 0, 0, 1},         /* 4 x 4 x 16, 4 x 4 x 8 */
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        test_context("row %zu", i);
        const brim_partition_summary summary =
            summarize(two_tile(rows[i].tiles, 2, rows[i].workers, rows[i].launch));
        CHECK_EQUAL(summary.shared_tiles, rows[i].shared);
        CHECK_EQUAL(summary.whole_tiles, rows[i].whole);
        CHECK_EQUAL(summary.share_iterations, rows[i].share_iterations);
        CHECK_EQUAL(summary.longer_shares, rows[i].longer_shares);
        CHECK_EQUAL(summary.groups, rows[i].groups);
    }
}

/* Notes, for each iteration of a partition with two to a tile, who runs it. */
static int note_owners(const brim_segment *segment, void *owners) {
    for (int64_t k = segment->k_begin; k < segment->k_end; k++)
        ((int64_t *)owners)[segment->tile * 2 + k] = segment->worker;
    return 0;
}

static void check_owners(brim_partition partition, const int64_t *expected) {
    int64_t owners[14] = {0};
    CHECK_OK(brim_partition_visit(&partition, note_owners, owners));
    for (int64_t i = 0; i < partition.tiles * 2; i++)
        CHECK_EQUAL(owners[i], expected[i]);
}

TEST(two_tile_gives_the_reference_shares) {
    check_owners(two_tile(7, 2, 3, BRIM_LAUNCH_NON_PERSISTENT),
                 (const int64_t[]){0, 0, 1, 1, 2, 2, 3, 3, 3, 4, 4, 4, 5, 5});
    check_owners(two_tile(7, 2, 3, BRIM_LAUNCH_STATIC),
                 (const int64_t[]){0, 0, 1, 1, 2, 2, 0, 0, 0, 1, 1, 1, 2, 2});
    check_owners(two_tile(6, 2, 3, BRIM_LAUNCH_STATIC),
                 (const int64_t[]){0, 0, 1, 1, 2, 2, 0, 0, 1, 1, 2, 2});
}

TEST(contributors_are_exact_where_the_usual_estimate_is_low) {
    CHECK_EQUAL(summarize(two_tile(100, 64, 132, BRIM_LAUNCH_AUTO)).max_contributors, 3);
}

static int stop_at_third(const brim_segment *segment, void *count) {
    (void)segment;
    return ++*(int *)count == 3;
}

TEST(the_largest_partitions_are_summarized_and_can_be_left_early) {
    brim_partition partition =
        two_tile(INT64_C(1) << 40, 1 << 22, BRIM_PARTITION_MAX_WORKERS - 1, BRIM_LAUNCH_AUTO);
    partition.splits = 3;
    partition.split_tiles = INT64_C(1) << 39;
    for (int schedule = 1; schedule <= BRIM_SCHEDULE_SPLIT_TAIL; schedule++) {
        partition.schedule = schedule;
        const brim_partition_summary summary = summarize(partition);
        CHECK_EQUAL(summary.whole_tiles + summary.shared_tiles, partition.tiles);
        CHECK(summary.utilization > 0.999 && summary.utilization <= 1);
        int count = 0;
        CHECK_OK(brim_partition_visit(&partition, stop_at_third, &count));
        CHECK_EQUAL(count, 3);
    }
    partition.schedule = BRIM_SCHEDULE_STREAM_K;
    partition.tiles = 1;
    partition.iterations = BRIM_PARTITION_MAX_ITERATIONS;
    CHECK_EQUAL(summarize(partition).max_contributors, partition.workers);
}

#define CHECK_REFUSED(change, text)                                                                \
    do {                                                                                           \
        brim_partition p = two_tile(7, 2, 3, BRIM_LAUNCH_AUTO);                                    \
        brim_partition_summary summary = {.struct_size = sizeof summary};                          \
        (void)(change);                                                                            \
        CHECK_FAILS(brim_partition_summarize(&p, &summary), BRIM_ERROR_INVALID_ARGUMENT, text);    \
        CHECK_FAILS(brim_partition_visit(&p, stop_at_third, NULL), BRIM_ERROR_INVALID_ARGUMENT,    \
                    text);                                                                         \
    } while (0)

TEST(bad_partitions_are_refused_by_value_and_rule) {
    CHECK_REFUSED(p.struct_size = 0, "struct_size (0)");
    CHECK_REFUSED(p.tiles = -1, "tiles (-1) must be from 0");
    CHECK_REFUSED(p.iterations = 0, "iterations (0) must be from 1");
    CHECK_REFUSED(p.workers = 0, "workers (0) must be from 1 to 1048576");
    CHECK_REFUSED(p.workers = BRIM_PARTITION_MAX_WORKERS + 1, "workers (1048577)");
    CHECK_REFUSED(p.tiles = p.iterations = INT64_C(1) << 32, "must be at most 2^62");
    CHECK_REFUSED(p.schedule = BRIM_SCHEDULE_AUTO, "schedule (0)");
    CHECK_REFUSED(p.schedule = 99, "schedule (99)");
    CHECK_REFUSED(p.launch = 99, "launch (99)");
    CHECK_REFUSED(p.schedule = BRIM_SCHEDULE_SPLIT_K, "splits (0) must be from 1 to 2");
    CHECK_REFUSED((p.schedule = BRIM_SCHEDULE_SPLIT_K, p.splits = 3), "splits (3)");
    CHECK_REFUSED((p.schedule = BRIM_SCHEDULE_SPLIT_TAIL, p.splits = 2, p.split_tiles = 8),
                  "split_tiles (8) must be from 0 to 7");
}
