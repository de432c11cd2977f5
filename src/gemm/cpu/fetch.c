#include "gemm/cpu/fetch.h"

#include "gemm/cpu/blocking.h"

enum {
    /* Streams that share a page only disturb the processor's own reading ahead. */
    PAGE_BYTES = 4096,
    /* Short rounds keep a fast pace even, and long ones keep a slow pace cheap. */
    LEAST_ROUND_STEPS = 4,
    MOST_ROUND_STEPS = 16,
};

static void add_leg(cpu_fetch_list *list, cpu_fetch_leg leg) {
    list->bytes +=
        leg.first.runs * (partition_divide(leg.first.run_bytes, leg.speed) + CPU_LINE_BYTES);
    list->legs[++list->last] = leg;
}

/* The streams take a part each of a long run, and go through a short one together. */
static void share_each_run(cpu_fetch_list *list, cpu_region region) {
    if (region.run_bytes < (int64_t)CPU_FETCH_STREAMS * PAGE_BYTES) {
        add_leg(list, (cpu_fetch_leg){region, CPU_LINE_BYTES, CPU_FETCH_STREAMS});
        return;
    }
    region.run_bytes =
        cpu_round_up(partition_divide_up(region.run_bytes, CPU_FETCH_STREAMS), CPU_LINE_BYTES);
    add_leg(list, (cpu_fetch_leg){region, region.run_bytes, 1});
}

/* The streams take equal numbers of whole runs, and share those that are left over. */
void brim_cpu_fetch_add(cpu_fetch_list *list, cpu_region region) {
    if ((uint64_t)region.stride_bytes < (uint64_t)region.run_bytes + CPU_LINE_BYTES)
        region = (cpu_region){region.start,
                              (region.runs - 1) * region.stride_bytes + region.run_bytes, 0, 1};
    cpu_region rest = region;
    rest.runs %= CPU_FETCH_STREAMS;
    rest.start += (uintptr_t)(region.runs - rest.runs) * (uintptr_t)region.stride_bytes;
    if (rest.runs > 0)
        share_each_run(list, rest);
    region.runs /= CPU_FETCH_STREAMS;
    if (region.runs > 0)
        add_leg(list, (cpu_fetch_leg){region, region.runs * region.stride_bytes, 1});
}

void brim_cpu_fetch_start(cpu_fetch *fetch, cpu_fetch_list *list, int64_t calls, int64_t steps) {
    *fetch = (cpu_fetch){.round_steps = LEAST_ROUND_STEPS, .leg = &list->legs[list->last]};
    if (list->bytes == 0 || steps == 0)
        return;
    while (fetch->round_steps < MOST_ROUND_STEPS &&
           2 * fetch->round_steps * list->bytes <= calls * steps * CPU_LINE_BYTES)
        fetch->round_steps *= 2;
    const int64_t rounds = calls * partition_divide_up(steps, fetch->round_steps);
    const int64_t round_bytes = partition_divide_up(list->bytes, rounds);
    fetch->moves_per_round = partition_divide_up(round_bytes, CPU_LINE_BYTES);
    fetch->pace_bytes = partition_divide_up(round_bytes, fetch->moves_per_round);
    fetch->next = cpu_fetch_next_run(fetch);
}
