/* The cursor that reads ahead. No result depends on it, so only these tests see what it asks for.
 */
#include "gemm/cpu/fetch.h"
#include "harness.h"

#include <stdlib.h>

enum {
    LINES = 1 << 16,
    MIDDLE = LINES / 2 * CPU_LINE_BYTES,
};

/* Marks what the moves of one round ask for. */
static void follow_round(cpu_fetch *fetch, bool *asked) {
    for (int64_t left = fetch->moves_per_round; left > 0 && fetch->moves_per_round > 0; left--) {
        for (int64_t stream = 0; stream < CPU_FETCH_STREAMS; stream++) {
            const uintptr_t address = fetch->next + (uintptr_t)(stream * fetch->stream_bytes);
            CHECK(address / CPU_LINE_BYTES < LINES);
            asked[address / CPU_LINE_BYTES] = true;
        }
        const int64_t moves = fetch->moves_per_round;
        fetch->moves_per_round = 1;
        fetch->next = cpu_fetch_round(fetch, fetch->next);
        fetch->moves_per_round *= moves;
    }
}

static cpu_region random_region(uint64_t *seed) {
    const int64_t most_bytes = test_random(seed) % 2 ? 400 : 40000;
    cpu_region region = {.start = MIDDLE + (uintptr_t)test_random_between(seed, 0, 4095),
                         .run_bytes = test_random_between(seed, 1, most_bytes),
                         .runs = test_random_between(seed, 1, 30)};
    region.stride_bytes = region.run_bytes + test_random_between(seed, 0, 200);
    region.stride_bytes *= test_random(seed) % 4 ? 1 : -1;
    return region;
}

TEST(nearly_every_line_is_asked_for_in_time_and_few_others) {
    uint64_t seed = 1;
    for (int trial = 0; trial < 1000; trial++) {
        test_context("trial %d", trial);
        const cpu_region region = random_region(&seed);
        const int64_t calls = test_random_between(&seed, 1, 40);
        const int64_t steps = test_random_between(&seed, 1, 300);
        cpu_fetch_list list;
        cpu_fetch fetch;
        cpu_fetch_clear(&list);
        brim_cpu_fetch_add(&list, region);
        brim_cpu_fetch_start(&fetch, &list, calls, steps);
        bool *asked = test_allocate(LINES, sizeof *asked);
        for (int64_t call = 0; call < calls; call++)
            for (int64_t step = 0; step < steps; step += fetch.round_steps)
                follow_round(&fetch, asked);

        int64_t missed = 0;
        int64_t unwanted = 0;
        for (int64_t line = 0; line < LINES; line++)
            unwanted += asked[line];
        for (int64_t run = 0, previous = -1; run < region.runs; run++) {
            const int64_t start = (int64_t)region.start + run * region.stride_bytes;
            for (int64_t line = start / CPU_LINE_BYTES;
                 line * CPU_LINE_BYTES < start + region.run_bytes; previous = line++) {
                missed += !asked[line];
                unwanted -= asked[line] && line != previous;
            }
        }
        /* Streams that start elsewhere in a line than the first may miss the last of a run. */
        CHECK(missed <= region.runs);
        CHECK(unwanted <= (region.runs + CPU_FETCH_STREAMS) * CPU_FETCH_STREAMS);
        free(asked);
    }
}

TEST(an_empty_list_or_no_steps_fetch_nothing) {
    cpu_fetch_list list;
    cpu_fetch fetch;
    cpu_fetch_clear(&list);
    brim_cpu_fetch_start(&fetch, &list, 5, 100);
    CHECK_EQUAL(fetch.moves_per_round, 0);
    brim_cpu_fetch_add(&list, (cpu_region){MIDDLE, 1000, 0, 1});
    brim_cpu_fetch_start(&fetch, &list, 5, 0);
    CHECK_EQUAL(fetch.moves_per_round, 0);
}
