/* What the two benchmarks of reduce and scan share: their data, its check, and medians. */
#ifndef BRIM_BENCH_PARALLEL_COMMON_H
#define BRIM_BENCH_PARALLEL_COMMON_H

#include <brim/brim.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

static inline void require(int holds, const char *complaint) {
    if (holds)
        return;
    (void)fprintf(stderr, "%s\n", complaint);
    exit(EXIT_FAILURE);
}

static inline void check_brim(brim_status status) {
    require(status == BRIM_OK, brim_last_error());
}

/* Close to a standard normal: the sum of four uniform numbers from a hash of the index. */
static inline ANYWHERE float element_at(uint64_t index) {
    uint64_t bits = (index + 1) * 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    int32_t sum = -2 * 0xFFFF;
    for (int shift = 0; shift < 64; shift += 16)
        sum += (int32_t)((bits ^ bits >> 31) >> shift & 0xFFFF);
    return (float)sum * 2.6429e-5F;
}

/* `results` are the last sums of a scan of the elements; a reduction has one. */
static inline void verify(const char *who, const float *results, int64_t result_count,
                          const float *elements, int64_t count) {
    const double tolerance = 3e-5 * sqrt((double)count); /* under half a typical element at 2^28 */
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += elements[i];
        const int64_t result = i - (count - result_count);
        if (result >= 0 && !(fabs(results[result] - sum) <= tolerance)) {
            (void)fprintf(stderr, "%s gives %.9g for the first %lld of %lld elements, not %.9g\n",
                          who, results[result], (long long)i + 1, (long long)count, sum);
            exit(EXIT_FAILURE);
        }
    }
}

static inline int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline double median(double *times, int count) {
    qsort(times, (size_t)count, sizeof *times, compare_times);
    return times[count / 2];
}

#endif
