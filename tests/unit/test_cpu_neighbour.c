/* Brim as a neighbour, through the public API: forks, many callers, masks, quotas and sleep. */
#include "threading.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ROUNDS = 7,
    NODE_PROCESSORS = 64,
};

/* The linker sends the library's questions about the machine here, so a test can make one up. */
static int pretended_processors; /* this process's part of the node; 0 for the real machine */
static const char *pretended_quota = "max 100000";
static void (*on_reading_the_quota)(void);

FILE *__real_fopen(const char *path, const char *mode);
int __real_sched_getaffinity(pid_t process, size_t bytes, cpu_set_t *mask);

FILE *__wrap_fopen(const char *path, const char *mode) {
    const bool membership = strcmp(path, "/proc/self/cgroup") == 0;
    if (membership && on_reading_the_quota)
        on_reading_the_quota();
    if (!pretended_processors || (!membership && strcmp(path, "/sys/fs/cgroup/job/cpu.max") != 0))
        return pretended_processors && strstr(path, "cgroup") ? NULL : __real_fopen(path, mode);
    const char *text = membership ? "0::/job\n" : pretended_quota;
    return fmemopen((void *)text, strlen(text), "r");
}

int __wrap_sched_getaffinity(pid_t process, size_t bytes, cpu_set_t *mask) {
    if (!pretended_processors)
        return __real_sched_getaffinity(process, bytes, mask);
    CPU_ZERO(mask);
    for (int i = 0; i < (process == getpid() ? pretended_processors : NODE_PROCESSORS); i++)
        CPU_SET(i, mask);
    return 0;
}

static brim_queue *queue;

static void start_with(const char *variable, const char *value) {
    clearenv();
    if (variable)
        setenv(variable, value, 1);
    make_inputs(1);
    CHECK_OK(brim_queue_create(open_cpu(), &queue));
}

/* The pool has exactly these helpers, and they sleep. Any that spun on would keep this waiting. */
static void check_idle_helpers(int helpers) {
    while (count_helpers("S") < helpers)
        sched_yield();
    CHECK_EQUAL(count_helpers(""), helpers);
}

static void multiply_in_a_child(void) {
    const pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        on_reading_the_quota = NULL;
        CHECK_OK(brim_queue_create(open_cpu(), &queue));
        check_products(queue, ROUNDS);
        const int32_t threads = brim_queue_compute_units(queue);
        check_idle_helpers((threads < WORKERS ? threads : WORKERS) - 1);
        _exit(0);
    }
    int status = -1;
    CHECK_EQUAL(waitpid(child, &status, 0), child);
    CHECK_EQUAL(status, 0);
}

TEST(idle_threads_sleep_and_come_back) {
    start_with("BRIM_NUM_THREADS", "4");
    for (int repeat = 0; repeat < 3; repeat++) {
        check_products(queue, ROUNDS);
        check_idle_helpers(3);
    }
}

TEST(multiply_fork_multiply) {
    start_with("BRIM_NUM_THREADS", "4");
    check_products(queue, ROUNDS);
    multiply_in_a_child();
    check_products(queue, ROUNDS);
    check_idle_helpers(3);
}

static atomic_bool stop_calling;
static sem_t signalled;
static sem_t may_go_on;

/* ThreadSanitizer fails if a child reuses the id of a thread that could still be joined. */
static void start_detached(void *(*body)(void *)) {
    sem_init(&signalled, 0, 0);
    pthread_t thread;
    CHECK_EQUAL(pthread_create(&thread, NULL, body, NULL), 0);
    pthread_detach(thread);
}

static void *call_until_stopped(void *unused) {
    while (!atomic_load(&stop_calling))
        check_products(queue, ROUNDS);
    sem_post(&signalled);
    return unused;
}

TEST(fork_during_a_call) {
#ifdef __SANITIZE_ADDRESS__
    test_skip("the sanitizer's own allocator can stay locked in a child");
#endif
    start_with("BRIM_NUM_THREADS", "4");
    check_products(queue, ROUNDS);
    start_detached(call_until_stopped);
    for (int repeat = 0; repeat < 20; repeat++)
        multiply_in_a_child();
    atomic_store(&stop_calling, true);
    sem_wait(&signalled);
}

static void pause_for_the_fork(void) {
    sem_post(&signalled);
    sem_wait(&may_go_on);
}

static void *make_the_first_call(void *unused) {
    start_with(NULL, NULL);
    check_products(queue, ROUNDS);
    sem_post(&signalled);
    return unused;
}

TEST(fork_while_the_device_opens) {
    sem_init(&may_go_on, 0, 0);
    on_reading_the_quota = pause_for_the_fork;
    pretended_processors = 2;
    start_detached(make_the_first_call);
    sem_wait(&signalled);
    multiply_in_a_child();
    sem_post(&may_go_on);
    sem_wait(&signalled);
}

static void *call_with_the_others(void *barrier) {
    pthread_barrier_wait(barrier);
    check_products(queue, ROUNDS);
    return NULL;
}

TEST(ninety_six_callers_share_one_pool) {
    start_with("BRIM_NUM_THREADS", "4");
    pthread_t callers[96];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, sizeof callers / sizeof *callers);
    for (size_t i = 0; i < sizeof callers / sizeof *callers; i++)
        CHECK_EQUAL(pthread_create(&callers[i], NULL, call_with_the_others, &barrier), 0);
    for (size_t i = 0; i < sizeof callers / sizeof *callers; i++)
        pthread_join(callers[i], NULL);
    check_idle_helpers(3);
}

/* The plans have WORKERS workers, so only the limit keeps them to fewer threads. */
static void check_threads_used(int32_t threads) {
    CHECK_EQUAL(brim_queue_compute_units(queue), threads);
    check_products(queue, ROUNDS);
    check_idle_helpers(threads - 1);
}

TEST(a_mask_of_one_processor) {
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(sched_getcpu(), &mask);
    CHECK_EQUAL(sched_setaffinity(0, sizeof mask, &mask), 0);
    start_with(NULL, NULL);
    check_threads_used(1);
}

TEST(a_quota_of_two_processors) {
    pretended_processors = NODE_PROCESSORS;
    pretended_quota = "200000 100000";
    start_with(NULL, NULL);
    check_threads_used(2);
}

TEST(ranks_that_share_a_socket) {
    pretended_processors = NODE_PROCESSORS / 2;
    start_with("OMPI_COMM_WORLD_LOCAL_SIZE", "20");
    check_threads_used(3);
}

TEST(ranks_with_two_processors_each) {
    pretended_processors = 2;
    start_with("MPI_LOCALNRANKS", "32");
    check_threads_used(2);
}
