/* The cache behind brim_gemm: hits, its bound, and use from many threads and across forks. */
#include "gemm/plan_cache.h"
#include "planning.h"
#include "tools/hooks.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CAPACITY = PLAN_CACHE_SETS * PLAN_CACHE_WAYS,
    THREADS = 8,
#ifdef __SANITIZE_ADDRESS__
    FORKS = 0, /* the sanitizer's own allocator can stay locked in a child */
#else
    FORKS = 40,
#endif
};

static brim_queue *queue;

/*
 * A dot product of k ones. Each k is a plan of its own, and a wrong plan gives a wrong sum. With
 * batch invariance, even the smallest product has a plan.
 */
static void multiply(int64_t k) {
    static float one = 1;
    _Alignas(16) float sum = 0;
    brim_gemm_problem problem = plain_problem("cpu", 1, 1, k);
    problem.a.column_stride = problem.b.row_stride = 0;
    problem.invariant_axis = BRIM_AXIS_M;
    const brim_gemm_operands operands = {
        .struct_size = sizeof operands, .alpha = 1, .a = {&one, 0}, .b = {&one, 0}, .d = {&sum, 0}};
    CHECK_OK(brim_gemm(queue, &problem, &operands));
    CHECK_EQUAL(sum, k);
}

/* Counts the plans that the log reports while depths `first` to `last` are multiplied. */
static int plans_made(int64_t first, int64_t last) {
    FILE *log = tmpfile();
    const int errors = dup(STDERR_FILENO);
    CHECK(log && errors >= 0 && dup2(fileno(log), STDERR_FILENO) >= 0);
    for (int64_t k = first; k <= last; k++)
        multiply(k);
    CHECK(dup2(errors, STDERR_FILENO) >= 0 && close(errors) == 0);
    CHECK(fseek(log, 0, SEEK_SET) == 0);
    int plans = 0;
    for (char line[1024]; fgets(line, sizeof line, log);)
        plans += strstr(line, "gemm plan: device=cpu m=1 n=1 k=") != NULL;
    CHECK(fclose(log) == 0);
    return plans;
}

TEST(a_problem_is_planned_once_until_others_crowd_it_out) {
    CHECK(setenv("BRIM_LOG", "1", 1) == 0);
    CHECK_OK(brim_queue_create(open_device("cpu"), &queue));
    CHECK_EQUAL(plans_made(1, 40), 40);
    CHECK_EQUAL(plans_made(1, 40), 0);
    CHECK_EQUAL(plans_made(41, 4 * CAPACITY), 4 * CAPACITY - 40);
    CHECK(plans_made(1, 4 * CAPACITY) >= 3 * CAPACITY);
}

static int64_t peak_bytes(void) {
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    return usage.ru_maxrss * INT64_C(1024);
}

/* Shapes of up to 32 x 32 x 1024, on inputs that are one number. */
static void multiply_shapes(int64_t first, int64_t end) {
    static float one = 1;
    static float d[32 * 32];
    const brim_gemm_operands operands = {
        .struct_size = sizeof operands, .alpha = 1, .a = {&one, 0}, .b = {&one, 0}, .d = {d, 0}};
    for (int64_t i = first; i < end; i++) {
        brim_gemm_problem problem = plain_problem("cpu", 1 + i % 32, 1 + i / 32 % 32, 1 + i / 1024);
        problem.a = problem.b = (brim_matrix_layout){.type = BRIM_TYPE_FP32};
        problem.invariant_axis = BRIM_AXIS_M;
        CHECK_OK(brim_gemm(queue, &problem, &operands));
        CHECK_EQUAL(d[0], problem.k);
    }
}

/* The tuner is on, as it too keeps something for each shape. */
static void check_memory_stops_growing(int64_t shapes) {
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
    test_skip("a sanitizer keeps freed memory");
#endif
    const int64_t to_fill_the_caches = 16 * CAPACITY;
    brim_device *device = NULL;
    CHECK(setenv("BRIM_NUM_THREADS", "1", 1) == 0);
    CHECK_OK(brim_device_open("cpu", &device));
    CHECK_OK(brim_queue_create(device, &queue));
    CHECK_OK(brim_tuning_set_internals(HOOKS_ARE_BUILT));
    multiply_shapes(0, to_fill_the_caches);
    const int64_t full_bytes = peak_bytes();
    multiply_shapes(to_fill_the_caches, shapes);
    printf("        peak memory: %lld KiB, then %lld KiB\n", (long long)full_bytes / 1024,
           (long long)peak_bytes() / 1024);
    CHECK(peak_bytes() - full_bytes < 2 << 20);
}

TEST(memory_stops_growing_with_distinct_shapes) {
    check_memory_stops_growing(50000);
}

EXTENDED_TEST(memory_stops_growing_with_a_million_distinct_shapes) {
    check_memory_stops_growing(1000000);
}

TEST(nothing_is_logged_unasked) {
    CHECK(unsetenv("BRIM_LOG") == 0);
    CHECK_OK(brim_queue_create(open_device("cpu"), &queue));
    CHECK_EQUAL(plans_made(1, 3), 0);
}

static atomic_bool stop;

static void *churn(void *seed) {
    for (int calls = 0; calls < 2000 || !atomic_load(&stop); calls++)
        multiply(test_random_between(seed, 1, 2 * CAPACITY));
    return NULL;
}

TEST(threads_evict_each_others_plans_while_the_process_forks) {
    CHECK_OK(brim_queue_create(open_device("cpu"), &queue));
    pthread_t threads[THREADS];
    uint64_t seeds[THREADS];
    for (int i = 0; i < THREADS; i++) {
        seeds[i] = i;
        CHECK(pthread_create(&threads[i], NULL, churn, &seeds[i]) == 0);
    }
    for (int i = 1; i <= FORKS; i++) {
        const pid_t child = fork();
        if (child == 0) {
            alarm(60); /* a lock that was left held would wait for good */
            multiply(i);
            _exit(EXIT_SUCCESS);
        }
        int status = -1;
        CHECK(child > 0 && waitpid(child, &status, 0) == child);
        CHECK_EQUAL(status, 0);
    }
    atomic_store(&stop, true);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}
