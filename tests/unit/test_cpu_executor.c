/* Queues on a program's own threads, with executors as odd as the API allows. */
#include "threading.h"

#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    ROUNDS = 14
};

typedef void run_function(void *user_data, int32_t count, brim_executor_task task, void *context);

static _Atomic int32_t runs;

static void note_run(void *user_data, int32_t count) {
    CHECK(count >= 2 && count <= *(const int32_t *)user_data);
    runs++;
}

static void in_order(void *user_data, int32_t count, brim_executor_task task, void *context) {
    note_run(user_data, count);
    for (int32_t index = 0; index < count; index++)
        task(context, index);
}

static void backwards(void *user_data, int32_t count, brim_executor_task task, void *context) {
    note_run(user_data, count);
    while (count-- > 0)
        task(context, count);
}

static void not_at_all(void *user_data, int32_t count, brim_executor_task task, void *context) {
    (void)task;
    (void)context;
    note_run(user_data, count);
}

typedef struct call {
    brim_executor_task task;
    void *context;
    int32_t index;
    pthread_t thread;
} call;

/* The thread rounds unlike Brim's caller, and must still do so afterwards. */
static void *make_call(void *argument) {
    const call *c = argument;
    fesetround(FE_DOWNWARD);
    c->task(c->context, c->index);
    CHECK_EQUAL(fegetround(), FE_DOWNWARD);
    return NULL;
}

static void on_new_threads(void *user_data, int32_t count, brim_executor_task task, void *context) {
    note_run(user_data, count);
    call calls[WORKERS];
    for (int32_t index = 0; index < count; index++) {
        calls[index] = (call){.task = task, .context = context, .index = index};
        CHECK_EQUAL(pthread_create(&calls[index].thread, NULL, make_call, &calls[index]), 0);
    }
    for (int32_t index = 0; index < count; index++)
        pthread_join(calls[index].thread, NULL);
}

static run_function *const executors[] = {in_order, backwards, not_at_all, on_new_threads};

enum {
    EXECUTORS = sizeof executors / sizeof *executors
};

static brim_queue *queue_on(run_function *run, int32_t *threads) {
    setenv("BRIM_NUM_THREADS", "4", 1);
    const brim_executor executor = {
        .struct_size = sizeof executor, .run = run, .user_data = threads, .threads = *threads};
    brim_queue *queue = NULL;
    CHECK_OK(brim_queue_create_with_executor(open_cpu(), &executor, &queue));
    CHECK_EQUAL(brim_queue_compute_units(queue), *threads);
    return queue;
}

TEST(any_executor_gives_the_product_and_brim_starts_no_thread) {
    make_inputs(1);
    for (int which = 0; which < EXECUTORS; which++) {
        for (int32_t threads = 1; threads <= WORKERS + 1; threads++) {
            test_context("executor %d, %d threads", which, threads);
            brim_queue *queue = queue_on(executors[which], &threads);
            runs = 0;
            check_products(queue, ROUNDS);
            CHECK_EQUAL(runs > 0, threads > 1);
            brim_queue_destroy(queue);
        }
    }
    CHECK_EQUAL(count_helpers(""), 0);
}

static bool same_bits(const void *x, const void *y) {
    return memcmp(x, y, sizeof expected) == 0;
}

TEST(a_plan_gives_the_pools_bits_in_the_callers_rounding_mode) {
    make_inputs(0.1F);
    int32_t threads = 3;
    for (int which = 0; which < EXECUTORS; which++) {
        brim_queue *queue = queue_on(executors[which], &threads);
        brim_queue *pool = NULL;
        CHECK_OK(brim_queue_create(open_cpu(), &pool));
        for (int round = BRIM_SCHEDULE_DATA_PARALLEL; round <= BRIM_SCHEDULE_SPLIT_TAIL; round++) {
            test_context("executor %d, round %d", which, round);
            float downward[M][N];
            float upward[M][N];
            float d[M][N];
            fesetround(FE_DOWNWARD);
            multiply(pool, round, downward);
            fesetround(FE_UPWARD);
            multiply(pool, round, upward);
            multiply(queue, round, d);
            CHECK(same_bits(d, upward) && !same_bits(d, downward));
        }
        brim_queue_destroy(pool);
        brim_queue_destroy(queue);
    }
}

static brim_queue *nesting_queue;
static _Thread_local int depth;

/* A work-stealing executor may pick up another product while it waits for this one. */
static void stealing(void *user_data, int32_t count, brim_executor_task task, void *context) {
    if (depth++ < 2)
        check_products(nesting_queue, 3);
    depth--;
    on_new_threads(user_data, count, task, context);
}

static void *call_nested(void *unused) {
    check_products(nesting_queue, 4);
    return unused;
}

TEST(calls_may_nest_and_run_at_once) {
    make_inputs(1);
    int32_t threads = 2;
    nesting_queue = queue_on(stealing, &threads);
    pthread_t callers[3];
    for (size_t i = 0; i < sizeof callers / sizeof *callers; i++)
        CHECK_EQUAL(pthread_create(&callers[i], NULL, call_nested, NULL), 0);
    for (size_t i = 0; i < sizeof callers / sizeof *callers; i++)
        pthread_join(callers[i], NULL);
    brim_queue_destroy(nesting_queue);
}

static void check_refused(const brim_executor *executor, const char *text) {
    brim_queue *queue = (brim_queue *)&queue;
    CHECK_FAILS(brim_queue_create_with_executor(open_cpu(), executor, &queue),
                BRIM_ERROR_INVALID_ARGUMENT, text);
    CHECK(queue == NULL);
}

TEST(a_bad_executor_is_refused) {
    const size_t size = sizeof(brim_executor);
    check_refused(NULL, "executor must not be NULL");
    check_refused(&(brim_executor){0, in_order, NULL, 2, 0}, "struct_size (0)");
    check_refused(&(brim_executor){size, NULL, NULL, 2, 0}, "run must not be NULL");
    check_refused(&(brim_executor){size, in_order, NULL, 0, 0}, "threads (0) must be at least 1");
    check_refused(&(brim_executor){size, in_order, NULL, 2, 7}, "reserved field (7) must be zero");

    const brim_executor good = {size, in_order, NULL, 2, 0};
    brim_queue *queue = NULL;
    brim_device *offline = NULL;
    CHECK_OK(brim_device_open("h100", &offline));
    CHECK_FAILS(brim_queue_create_with_executor(offline, &good, &queue),
                BRIM_ERROR_INVALID_ARGUMENT, "(h100) must be the CPU");
    CHECK_FAILS(brim_queue_create_with_executor(NULL, &good, &queue), BRIM_ERROR_INVALID_ARGUMENT,
                "device must not be NULL");
    CHECK_FAILS(brim_queue_create_with_executor(open_cpu(), &good, NULL),
                BRIM_ERROR_INVALID_ARGUMENT, "result must not be NULL");
}
