/*
 * A gather that runs faster below full occupancy: each group reads its own table at random, and
 * too many groups on a unit push each other's tables out of the cache. This times each fixed
 * occupancy, and then lets the tuner find one.
 *
 *     tune_occupancy [TABLE_KIB [GROUPS_PER_UNIT [LOOKUPS]]]
 */
#include <brim/brim.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    GROUP_SIZE = 256,
    TUNING_CALLS = 100,
    ROUNDS = 9,
    NO_GPU = 77,
};

static const char source[] =
    "extern \"C\" __global__ void gather(const unsigned *tables, unsigned *sums,\n"
    "                                    unsigned entries, unsigned lookups) {\n"
    "    const unsigned *table = tables + (unsigned long long)blockIdx.x * entries;\n"
    "    unsigned item = blockIdx.x * blockDim.x + threadIdx.x, state = item, sum = 0;\n"
    "    for (unsigned i = 0; i < lookups; i++) {\n"
    "        state = (state ^ state >> 15) * 1664525u + 1013904223u;\n"
    "        sum += table[(unsigned long long)state * entries >> 32];\n"
    "    }\n"
    "    sums[item] += sum;\n"
    "}\n";

static void check(brim_status status) {
    if (status == BRIM_OK)
        return;
    fprintf(stderr, "%s\n", brim_last_error());
    exit(status == BRIM_ERROR_NO_DEVICE ? NO_GPU : EXIT_FAILURE);
}

static struct {
    brim_queue *queue;
    brim_kernel *kernel;
    brim_grid grid;
    brim_buffer tables;
    brim_buffer sums;
    uint32_t entries;
    uint32_t lookups;
    uint32_t launches;
} job;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double launch(brim_occupancy_goal goal, int32_t percent, brim_launch_report *report) {
    const brim_argument arguments[] = {
        {.kind = BRIM_ARGUMENT_BUFFER, .buffer = job.tables},
        {.kind = BRIM_ARGUMENT_BUFFER, .buffer = job.sums},
        {.kind = BRIM_ARGUMENT_VALUE, .value_bytes = sizeof job.entries, .value = &job.entries},
        {.kind = BRIM_ARGUMENT_VALUE, .value_bytes = sizeof job.lookups, .value = &job.lookups}};
    const brim_launch_policy policy = {
        .struct_size = sizeof policy, .occupancy = goal, .occupancy_percent = percent};
    const double start = now();
    check(brim_kernel_launch(job.kernel, job.queue, &job.grid, arguments, 4, &policy, report));
    check(brim_queue_finish(job.queue));
    job.launches++;
    return now() - start;
}

static double least_seconds(brim_occupancy_goal goal, int32_t percent, brim_launch_report *report) {
    double least = launch(goal, percent, report);
    for (int round = 1; round < ROUNDS; round++) {
        const double seconds = launch(goal, percent, report);
        least = seconds < least ? seconds : least;
    }
    return least;
}

static void compare_occupancies(void) {
    brim_launch_report report = {.struct_size = sizeof report};
    double best = 0;
    double maximum = 0;
    printf("percent  groups a unit        us\n");
    for (int32_t percent = 5; percent <= 100; percent += 5) {
        maximum = least_seconds(BRIM_OCCUPANCY_PERCENT, percent, &report);
        best = best == 0 || maximum < best ? maximum : best;
        printf("%7d  %13d  %8.1f\n", percent, report.groups_per_unit, 1e6 * maximum);
    }
    check(brim_tuning_set_internals(1));
    for (int call = 0; call < TUNING_CALLS; call++)
        launch(BRIM_OCCUPANCY_AUTOMATIC, 0, NULL);
    const double tuned = least_seconds(BRIM_OCCUPANCY_AUTOMATIC, 0, &report);
    printf("The maximum takes %.2f times as long as the best fixed occupancy.\n", maximum / best);
    printf("After %d calls, automatic has %d groups a unit, and takes %.1f us: %.3f of the best.\n",
           TUNING_CALLS, report.groups_per_unit, 1e6 * tuned, tuned / best);
}

static uint32_t table_entry(uint64_t index) {
    return (uint32_t)(index * 2654435761U);
}

/* The kernel accumulates, so a launch that ran twice, or not at all, would show. */
static int count_wrong(const uint32_t *sums, int64_t items) {
    int wrong = 0;
    for (int64_t item = 0; item < items; item += 97) {
        uint32_t state = (uint32_t)item;
        uint32_t sum = 0;
        for (uint32_t i = 0; i < job.lookups; i++) {
            state = (state ^ state >> 15) * 1664525U + 1013904223U;
            sum += table_entry((uint64_t)item / GROUP_SIZE * job.entries +
                               ((uint64_t)state * job.entries >> 32));
        }
        wrong += sums[item] != sum * job.launches;
    }
    return wrong;
}

static uint32_t argument_or(int argc, char **argv, int index, uint32_t otherwise) {
    const long value = index < argc ? strtol(argv[index], NULL, 10) : otherwise;
    if (value >= 1 && value <= 4096)
        return (uint32_t)value;
    fprintf(stderr, "\"%s\" must be a number from 1 to 4096\n", argv[index]);
    exit(EXIT_FAILURE);
}

int main(int argc, char **argv) {
    brim_device *device;
    job.entries = argument_or(argc, argv, 1, 64) * 1024 / sizeof(uint32_t);
    job.lookups = argument_or(argc, argv, 3, 512);
    check(brim_device_open("cuda", &device));
    check(brim_queue_create(device, &job.queue));
    const brim_kernel_source text = {.struct_size = sizeof text, .text = source, .entry = "gather"};
    check(brim_kernel_compile(device, &text, &job.kernel));
    const int64_t groups =
        (int64_t)argument_or(argc, argv, 2, 24) * brim_queue_compute_units(job.queue);
    job.grid =
        (brim_grid){.struct_size = sizeof job.grid, .groups = {groups}, .group_size = {GROUP_SIZE}};

    const int64_t items = groups * GROUP_SIZE;
    const int64_t entries = groups * job.entries;
    uint32_t *host = calloc((size_t)entries, sizeof *host); /* there are no fewer than items */
    if (!host)
        return EXIT_FAILURE;
    check(brim_buffer_allocate(device, 4 * items, &job.sums));
    check(brim_buffer_write(job.queue, job.sums, host, 4 * items));
    for (int64_t index = 0; index < entries; index++)
        host[index] = table_entry((uint64_t)index);
    check(brim_buffer_allocate(device, 4 * entries, &job.tables));
    check(brim_buffer_write(job.queue, job.tables, host, 4 * entries));

    compare_occupancies();

    check(brim_buffer_read(job.queue, host, job.sums, 4 * items));
    const int wrong = count_wrong(host, items);
    printf("Wrong sums: %d\n", wrong);
    free(host);
    check(brim_buffer_free(device, job.tables));
    check(brim_buffer_free(device, job.sums));
    brim_kernel_destroy(job.kernel);
    brim_queue_destroy(job.queue);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
