/* The CPU pool as a neighbour: many callers, calls from tasks, forks, and idle threads. */
#include "runtime/cpu/pool.h"
#include "runtime/device.h"
#include "threading.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 4,
    TASKS = 24,
    SCRATCH_BYTES = 256,
};

static brim_queue queue = {.compute_units = CPU_MAX_THREADS};

typedef struct tally {
    int depth; /* how many levels of jobs each task runs in turn */
    int runs[TASKS];
    pthread_t threads[TASKS];
} tally;

static void count_runs(int depth, int32_t threads);

static void count_run(void *context, int64_t index, void *scratch) {
    tally *t = context;
    const unsigned char mark = (unsigned char)(index + (int64_t)TASKS * t->depth);
    CHECK_EQUAL((uintptr_t)scratch % CPU_LINE_BYTES, 0);
    memset(scratch, mark, SCRATCH_BYTES);
    if (t->depth > 0)
        count_runs(t->depth - 1, THREADS);
    for (int byte = 0; byte < SCRATCH_BYTES; byte++)
        CHECK_EQUAL(((unsigned char *)scratch)[byte], mark);
    t->runs[index]++;
    t->threads[index] = pthread_self();
}

/* Every task must run once, in scratch memory of its own, on no more threads than allowed. */
static void count_runs(int depth, int32_t threads) {
    tally t = {.depth = depth};
    CHECK_OK(brim_cpu_pool_run(&queue, &(cpu_job){count_run, &t, TASKS, threads, SCRATCH_BYTES}));
    int32_t distinct = 0;
    for (int index = 0; index < TASKS; index++) {
        CHECK_EQUAL(t.runs[index], 1);
        int first = 0;
        while (!pthread_equal(t.threads[first], t.threads[index]))
            first++;
        distinct += first == index;
    }
    CHECK(distinct <= threads);
}

typedef struct meeting {
    pthread_barrier_t barrier;
    int rounding;
    pthread_t threads[TASKS];
} meeting;

static void meet(void *context, int64_t index, void *scratch) {
    (void)scratch;
    meeting *m = context;
    if (index < TASKS)
        m->threads[index] = pthread_self();
    pthread_barrier_wait(&m->barrier);
    CHECK_EQUAL(fegetround(), m->rounding);
}

/* Returns only if every helper takes part, as it does when the pool has no other caller. */
static void meet_threads(meeting *m, int32_t threads) {
    m->rounding = fegetround();
    pthread_barrier_init(&m->barrier, NULL, (unsigned)threads);
    CHECK_OK(brim_cpu_pool_run(&queue, &(cpu_job){meet, m, threads, threads, 0}));
    pthread_barrier_destroy(&m->barrier);
}

static void meet_all_threads(void) {
    meet_threads(&(meeting){0}, THREADS);
}

TEST(every_task_runs_once_within_the_thread_limit) {
    for (int round = 0; round < 400; round++)
        count_runs(0, THREADS - round % THREADS);
}

static void count_plainly(void *context, int64_t index, void *scratch) {
    (void)scratch;
    ((int *)context)[index]++;
}

/* Most of them come too late, so the caller takes over their seats. */
TEST(every_task_runs_once_on_more_threads_than_one_can_reach) {
    int runs[301] = {0};
    for (int round = 1; round <= 100; round++) {
        CHECK_OK(brim_cpu_pool_run(&queue, &(cpu_job){count_plainly, runs, 301, 50, 0}));
        for (int index = 0; index < 301; index++)
            CHECK_EQUAL(runs[index], round);
    }
}

TEST(helpers_round_as_their_caller_does) {
    meet_all_threads();
    CHECK_EQUAL(fesetround(FE_UPWARD), 0);
    meet_all_threads();
}

TEST(a_task_may_run_a_job) {
    count_runs(2, THREADS);
}

static void *call_repeatedly(void *unused) {
    for (int round = 0; round < 20; round++)
        count_runs(0, THREADS);
    return unused;
}

TEST(many_callers_share_the_pool) {
    pthread_t callers[96];
    for (size_t i = 0; i < sizeof callers / sizeof *callers; i++)
        CHECK_EQUAL(pthread_create(&callers[i], NULL, call_repeatedly, NULL), 0);
    for (size_t i = 0; i < sizeof callers / sizeof *callers; i++)
        pthread_join(callers[i], NULL);
    meet_all_threads();
}

static void fork_and_work(void) {
    const pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        count_runs(0, THREADS);
        meet_all_threads();
        _exit(0);
    }
    int status = -1;
    CHECK_EQUAL(waitpid(child, &status, 0), child);
    CHECK_EQUAL(status, 0);
}

TEST(both_sides_of_a_fork_have_helpers) {
    meet_all_threads();
    fork_and_work();
    meet_all_threads();
}

static atomic_bool stop_calling;
static atomic_bool stopped;

static void *call_until_stopped(void *unused) {
    while (!atomic_load(&stop_calling))
        count_runs(0, THREADS);
    atomic_store(&stopped, true);
    return unused;
}

TEST(a_fork_may_interrupt_a_call) {
    meet_all_threads();
    pthread_t caller;
    CHECK_EQUAL(pthread_create(&caller, NULL, call_until_stopped, NULL), 0);
    pthread_detach(caller); /* ThreadSanitizer fails if a child reuses a joinable thread's id */
    for (int round = 0; round < 20; round++)
        fork_and_work();
    atomic_store(&stop_calling, true);
    while (!atomic_load(&stopped))
        sched_yield();
}

static void check_lack_of_memory(void) {
    tally t = {0};
    CHECK_FAILS(
        brim_cpu_pool_run(&queue, &(cpu_job){count_run, &t, TASKS, THREADS, INT64_C(1) << 60}),
        BRIM_ERROR_OUT_OF_MEMORY, "packing buffers");
    CHECK_EQUAL(t.runs[0], 0);
    count_runs(0, THREADS);
}

TEST(lack_of_scratch_memory_is_an_error_before_any_task) {
    check_lack_of_memory();
}

/* Helpers that spun for good would keep this test from ending. */
TEST(sleeping_helpers_all_wake) {
    enum {
        MANY = 80 /* three levels of wakes */
    };
    for (int round = 0; round < 3; round++) {
        meet_threads(&(meeting){0}, MANY);
        while (count_helpers("S") < MANY - 1)
            sched_yield();
    }
}

TEST(a_repeated_job_gives_each_thread_the_same_task) {
    meeting first = {0};
    meet_threads(&first, THREADS);
    for (int round = 0; round < 50; round++) {
        meeting later = {0};
        meet_threads(&later, THREADS);
        for (int index = 0; index < THREADS; index++)
            CHECK(pthread_equal(later.threads[index], first.threads[index]));
    }
}

TEST(later_tasks_go_round_the_threads) {
    meeting m = {.rounding = fegetround()};
    pthread_barrier_init(&m.barrier, NULL, THREADS);
    CHECK_OK(brim_cpu_pool_run(&queue, &(cpu_job){meet, &m, TASKS, THREADS, 0}));
    pthread_barrier_destroy(&m.barrier);
    for (int index = THREADS; index < TASKS; index++)
        CHECK(pthread_equal(m.threads[index], m.threads[index % THREADS]));
}

static void outlast_the_others(void *context, int64_t index, void *scratch) {
    (void)scratch;
    atomic_int *done = context;
    while (index == 1 && atomic_load(done) < TASKS - 1)
        sched_yield();
    atomic_fetch_add(done, 1);
}

TEST(a_slow_threads_later_tasks_go_to_the_others) {
    atomic_int done = 0;
    CHECK_OK(brim_cpu_pool_run(&queue, &(cpu_job){outlast_the_others, &done, TASKS, THREADS, 0}));
    CHECK_EQUAL(done, TASKS);
}

static void run_last_call(void *user_data, int32_t count, brim_executor_task task, void *context) {
    (void)user_data;
    task(context, count - 1);
}

TEST(an_executor_keeps_the_promises_about_scratch_memory) {
    queue.executor.run = run_last_call;
    count_runs(2, THREADS);
    check_lack_of_memory();
}

static bool memory_is_short;
static int refusals;

void *__real_aligned_alloc(size_t alignment, size_t bytes);

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
    if (!memory_is_short)
        return __real_aligned_alloc(alignment, bytes);
    refusals++;
    return NULL;
}

TEST(the_callers_scratch_memory_is_enough) {
    count_runs(0, 1);
    memory_is_short = true;
    count_runs(0, THREADS);
    CHECK_EQUAL(refusals, 1);
    queue.executor.run = run_last_call;
    count_runs(0, THREADS);
    CHECK_EQUAL(refusals, 2);
}
