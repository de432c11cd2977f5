/*
 * Times large fp32 sums beside the read bandwidth: that of the fastest of several loops which only
 * read the same data, on as many threads as Brim has. The contenders take turns.
 */
#include "common.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

enum {
    FIRST_POWER = 27,
    LAST_POWER = 29,
    ROUNDS = 9,
    READERS = 5, /* which go through 1, 2, 4, 8 and 16 pages at once */
    PAGE_BYTES = 4096,
    BLOCK_BYTES = 1 << 20, /* what a thread claims at a time */
};

#ifdef __AVX512F__
typedef uint64_t vector __attribute__((vector_size(64), may_alias));
#elif defined(__AVX2__)
typedef uint64_t vector __attribute__((vector_size(32), may_alias));
#else
typedef uint64_t vector __attribute__((vector_size(16), may_alias));
#endif

typedef struct reading {
    const vector *data;
    int64_t blocks;
    int64_t pages;
    _Atomic int64_t claimed;
    _Atomic uint64_t seen; /* so that the loads stay */
} reading;

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static vector read_block(const vector *block, int64_t pages) {
    const int64_t page = PAGE_BYTES / sizeof(vector);
    const int64_t step = pages * page;
    vector seen = {0};
    for (const vector *first = block; first < block + BLOCK_BYTES / sizeof seen; first += step) {
        for (const vector *top = first; top < first + page; top += 4) {
            for (const vector *at = top; at < top + step; at += page)
                seen |= (at[0] | at[1]) | (at[2] | at[3]);
        }
    }
    return seen;
}

static void *read_blocks(void *argument) {
    reading *job = argument;
    vector seen = {0};
    for (int64_t block = job->claimed++; block < job->blocks; block = job->claimed++)
        seen |= read_block(job->data + block * (BLOCK_BYTES / sizeof seen), job->pages);
    for (size_t i = 0; i < sizeof seen / sizeof seen[0]; i++)
        job->seen |= seen[i];
    return NULL;
}

static double time_reading(const float *elements, int64_t count, int32_t threads, int64_t pages) {
    reading job = {.data = (const vector *)elements,
                   .blocks = count * (int64_t)sizeof *elements / BLOCK_BYTES,
                   .pages = pages};
    pthread_t helpers[threads];
    const double start = seconds_now();
    for (int32_t i = 1; i < threads; i++)
        require(pthread_create(&helpers[i], NULL, read_blocks, &job) == 0, "no thread would start");
    read_blocks(&job);
    for (int32_t i = 1; i < threads; i++)
        pthread_join(helpers[i], NULL);
    return seconds_now() - start;
}

static double time_sum(brim_queue *queue, brim_buffer elements, int64_t count, float *sum) {
    const double start = seconds_now();
    check_brim(brim_reduce(queue, BRIM_OPERATOR_SUM, BRIM_TYPE_FP32, count, elements,
                           (brim_buffer){.handle = sum}, (brim_buffer){0}, 0));
    return seconds_now() - start;
}

/* Prints both speeds and their ratio, and gives that. */
static double race(brim_queue *queue, int32_t threads, float *elements, int64_t count) {
    const struct timespec rest = {.tv_nsec = 5000000}; /* until Brim's threads sleep */
    double sums[ROUNDS];
    double readings[READERS][ROUNDS];
    float sum = NAN;
    for (int round = 0; round < ROUNDS; round++) {
        sums[round] = time_sum(queue, (brim_buffer){.handle = elements}, count, &sum);
        nanosleep(&rest, NULL);
        for (int reader = 0; reader < READERS; reader++)
            readings[reader][round] = time_reading(elements, count, threads, 1 << reader);
    }
    verify("Brim", &sum, 1, elements, count);
    const double brim = median(sums, ROUNDS);
    double read = INFINITY;
    for (int reader = 0; reader < READERS; reader++)
        read = fmin(read, median(readings[reader], ROUNDS));
    const double gigabytes = 1e-9 * (double)count * sizeof *elements;
    printf(" %10.1f %10.1f %6.3f\n", gigabytes / brim, gigabytes / read, read / brim);
    return read / brim;
}

int main(void) {
    brim_device *device;
    brim_queue *queue;
    brim_device_info info = {.struct_size = sizeof info};
    check_brim(brim_device_open("cpu", &device));
    check_brim(brim_device_get_info(device, &info));
    check_brim(brim_queue_create(device, &queue));
    float *elements = aligned_alloc(PAGE_BYTES, sizeof *elements << LAST_POWER);
    require(elements != NULL, "there is no memory for the elements");
    for (uint64_t i = 0; i < 1 << LAST_POWER; i++)
        elements[i] = element_at(i);

    printf("%s, %d threads.\n\nSum   Brim GB/s  Read GB/s  Ratio\n", info.model,
           info.compute_units);
    double logarithms = 0;
    for (int power = FIRST_POWER; power <= LAST_POWER; power++) {
        printf("2^%d", power);
        logarithms += log(race(queue, info.compute_units, elements, INT64_C(1) << power));
    }
    printf("Geometric mean %.3f\n", exp(logarithms / (LAST_POWER - FIRST_POWER + 1)));
    free(elements);
    brim_queue_destroy(queue);
    return EXIT_SUCCESS;
}
