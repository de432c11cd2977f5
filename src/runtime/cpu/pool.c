/*
 * A caller offers its job to the helpers that are idle, works on it, takes back the offers that
 * nobody picked up, and waits only for the helpers that did. So no call depends on a thread that is
 * busy, slow to wake, or lost in a fork.
 */
#include "runtime/cpu/pool.h"

#include "base/error.h"

#include <fenv.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    /* A few times what a sleep and a wake cost, so that back-to-back calls pay for neither. */
    SPIN_NANOSECONDS = 100 * 1000,
    HUGE_PAGE_BYTES = 2 << 20,
};

/* The head of an allocation; the scratch memory follows it. */
typedef struct scratch {
    alignas(CPU_LINE_BYTES) struct scratch *next_spare;
    int64_t bytes;
} scratch;

/* A job in progress. It lives on its caller's stack. */
typedef struct shared_job {
    alignas(CPU_LINE_BYTES) _Atomic int64_t next_task;
    cpu_job job;
    fenv_t environment;
    sem_t left; /* posted by each helper that took part, as its last access */
} shared_job;

typedef struct helper {
    alignas(CPU_LINE_BYTES) _Atomic(shared_job *) offer; /* NULL if idle, &busy while it works */
    sem_t wake;
    scratch *scratch;
} helper;

static shared_job busy;
static helper helpers[CPU_MAX_THREADS - 1];
static _Atomic int32_t helper_count;
static scratch *spares; /* for callers, which come and go */

/* Guards `spares` and the starting of helpers. It is never held while a task runs. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_pool(void) {
    pthread_mutex_lock(&lock);
}

static void unlock_pool(void) {
    pthread_mutex_unlock(&lock);
}

/* A child has none of its parent's threads. It starts its own when it needs them. */
static void forget_helpers(void) {
    atomic_store(&helper_count, 0);
    unlock_pool();
}

/* At load time, since a fork may race with the first call. */
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(lock_pool, unlock_pool, forget_helpers);
}

/* Gives `old` if it is large enough. Otherwise frees it, and gives a new one or NULL. */
static scratch *fit_scratch(scratch *old, int64_t bytes) {
    if (old && old->bytes >= bytes)
        return old;
    free(old);
    /* Huge pages spread a packed block evenly over the sets of a physically indexed cache. */
    const size_t alignment = bytes >= HUGE_PAGE_BYTES / 8 ? HUGE_PAGE_BYTES : CPU_LINE_BYTES;
    const size_t size = (sizeof(scratch) + (size_t)bytes + alignment - 1) / alignment * alignment;
    scratch *fresh = aligned_alloc(alignment, size);
    if (!fresh)
        return NULL;
    if (alignment == HUGE_PAGE_BYTES)
        madvise(fresh, size, MADV_HUGEPAGE);
    fresh->bytes = (int64_t)(size - sizeof(scratch));
    return fresh;
}

static scratch *borrow_scratch(int64_t bytes) {
    lock_pool();
    scratch *spare = spares;
    if (spare)
        spares = spare->next_spare;
    unlock_pool();
    return fit_scratch(spare, bytes);
}

static void return_scratch(scratch *spare) {
    lock_pool();
    spare->next_spare = spares;
    spares = spare;
    unlock_pool();
}

static int64_t now_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void spin_then_sleep(sem_t *semaphore) {
    const int64_t deadline = now_nanoseconds() + SPIN_NANOSECONDS;
    do {
        if (sem_trywait(semaphore) == 0)
            return;
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
    } while (now_nanoseconds() < deadline);
    while (sem_wait(semaphore) != 0) {
        /* A signal interrupted the wait. */
    }
}

static void run_tasks(shared_job *shared, scratch *own) {
    const cpu_job job = shared->job;
    for (;;) {
        const int64_t index =
            atomic_fetch_add_explicit(&shared->next_task, 1, memory_order_relaxed);
        if (index >= job.count)
            return;
        job.task(job.context, index, own + 1);
    }
}

static void *help(void *argument) {
    helper *self = argument;
    /* Follow the process's mask, not that of a pinned thread that happened to call first. */
    cpu_set_t mask;
    if (sched_getaffinity(getpid(), sizeof mask, &mask) == 0)
        sched_setaffinity(0, sizeof mask, &mask);
    pthread_setname_np(pthread_self(), "brim");
    for (;;) {
        spin_then_sleep(&self->wake);
        shared_job *shared = atomic_load(&self->offer);
        if (!shared || !atomic_compare_exchange_strong(&self->offer, &shared, &busy))
            continue;
        self->scratch = fit_scratch(self->scratch, shared->job.scratch_bytes);
        if (self->scratch) {
            fesetenv(&shared->environment);
            run_tasks(shared, self->scratch);
        }
        atomic_store(&self->offer, NULL);
        sem_post(&shared->left);
    }
    return NULL;
}

/* If the system refuses a thread, jobs run on those that there are. */
static void start_helpers(int32_t wanted) {
    sigset_t all;
    sigset_t callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers); /* the program's signals are not for helpers */
    lock_pool();
    for (int32_t index = atomic_load(&helper_count); index < wanted; index++) {
        helper *fresh = &helpers[index];
        atomic_store(&fresh->offer, NULL);
        sem_init(&fresh->wake, 0, 0);
        fresh->scratch = NULL; /* a fork may have caught the parent's half way through a change */
        pthread_t thread;
        if (pthread_create(&thread, NULL, help, fresh) != 0)
            break;
        pthread_detach(thread);
        atomic_store(&helper_count, index + 1);
    }
    unlock_pool();
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

static bool replace_offer(helper *to, shared_job *expected, shared_job *replacement) {
    return atomic_load(&to->offer) == expected &&
           atomic_compare_exchange_strong(&to->offer, &expected, replacement);
}

static void run_with_helpers(const cpu_job *job, int32_t wanted, scratch *own) {
    int cancel_state = 0; /* helpers use this stack frame, so it must not be unwound under them */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (atomic_load(&helper_count) < wanted)
        start_helpers(wanted);
    shared_job shared = {.job = *job};
    fegetenv(&shared.environment);
    sem_init(&shared.left, 0, 0);

    const int32_t started = atomic_load(&helper_count);
    int32_t asked = 0;
    int32_t offers = 0;
    for (; asked < started && offers < wanted; asked++) {
        if (replace_offer(&helpers[asked], NULL, &shared)) {
            sem_post(&helpers[asked].wake);
            offers++;
        }
    }
    run_tasks(&shared, own);
    for (int32_t index = 0; index < asked; index++)
        offers -= replace_offer(&helpers[index], &shared, NULL);
    for (; offers > 0; offers--)
        spin_then_sleep(&shared.left);

    sem_destroy(&shared.left);
    pthread_setcancelstate(cancel_state, NULL);
}

brim_status brim_cpu_pool_run(const cpu_job *job) {
    scratch *own = borrow_scratch(job->scratch_bytes);
    if (!own)
        return BRIM_FAIL(BRIM_ERROR_OUT_OF_MEMORY,
                         "cpu: no memory for %" PRId64 " bytes of packing buffers",
                         job->scratch_bytes);
    const int32_t allowed = job->threads < CPU_MAX_THREADS ? job->threads : CPU_MAX_THREADS;
    const int32_t threads = job->count < allowed ? (int32_t)job->count : allowed;
    if (threads > 1) {
        run_with_helpers(job, threads - 1, own);
    } else {
        for (int64_t index = 0; index < job->count; index++)
            job->task(job->context, index, own + 1);
    }
    return_scratch(own);
    return BRIM_OK;
}
