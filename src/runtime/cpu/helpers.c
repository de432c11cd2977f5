/*
 * A caller reserves the helpers that are free, and offers each a seat at its job; its own is seat
 * 0. The tasks are dealt round the seats, so that a repeated job finds its data in the same caches:
 * between cores with no cache in common, moving an output can cost more than computing it. A thread
 * that has run its own takes those that its neighbours have not begun. The caller then takes over
 * the seats that are still empty, and waits only for the helpers that came. So no call depends on a
 * thread that is busy, slow to wake, or lost in a fork.
 */
#include "runtime/cpu/helpers.h"

#include "runtime/cpu/scratch.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum {
    /* Longer than the first threads to finish wait for the last, so that back-to-back calls pay
     * for no wake, which in a virtual machine can take a tenth of this. */
    SPIN_NANOSECONDS = 1000 * 1000,
    /* A few microseconds, or ten times what a yield costs when nobody wants the processor. */
    PAUSES_BETWEEN_YIELDS = 128,
    /* A wake is a system call, so the seats form a tree and each wakes this many. */
    WAKES_PER_SEAT = 8,
    /* A thread takes tasks from this many seats, its own included. Each look is a cache miss. */
    SEATS_IN_REACH = 16,
};

typedef struct helper helper;

/* A job in progress. It lives on its caller's stack. */
typedef struct team {
    alignas(CPU_LINE_BYTES) _Atomic int64_t next_task; /* of seat 0 */
    alignas(CPU_LINE_BYTES) cpu_job job;
    femode_t modes;
    int32_t seats;
    helper **seated; /* by seat, from 1 */
} team;

/* Between jobs that come back to back, only `offer` and `next_task` move from core to core. */
struct helper {
    alignas(CPU_LINE_BYTES) _Atomic(team *) offer; /* or NULL, &working or &awaited */
    int32_t seat;
    alignas(CPU_LINE_BYTES) cpu_scratch scratch;
    sem_t done;
    alignas(CPU_LINE_BYTES) _Atomic int64_t next_task; /* of its seat */
    alignas(CPU_LINE_BYTES) atomic_bool reserved;
    alignas(CPU_LINE_BYTES) atomic_bool asleep;
    sem_t wake;
};

static team working;
static team awaited; /* working, and the caller sleeps until `done` is posted */
static helper helpers[CPU_MAX_THREADS - 1];
static _Atomic int32_t helper_count;
static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;

static void lock_starting(void) {
    pthread_mutex_lock(&starting);
}

static void unlock_starting(void) {
    pthread_mutex_unlock(&starting);
}

/* A child has none of its parent's threads. It starts its own when it needs them. */
static void forget_helpers(void) {
    atomic_store(&helper_count, 0);
    unlock_starting();
}

/* At load time, since a fork may race with the first call. */
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(lock_starting, unlock_starting, forget_helpers);
}

static int64_t now_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* Spins while the helper's offer is `state`. False if it is time to sleep instead. */
static bool spin_while(helper *watched, const team *state) {
    for (int64_t deadline = 0;;) {
        for (int turn = 0; turn < PAUSES_BETWEEN_YIELDS; turn++) {
            if (atomic_load_explicit(&watched->offer, memory_order_acquire) != state)
                return true;
            relax();
        }
        const int64_t now = now_nanoseconds();
        if (deadline == 0)
            deadline = now + SPIN_NANOSECONDS;
        if (now >= deadline)
            return false;
        sched_yield(); /* with more threads than processors, one that has work may be waiting */
    }
}

static void sleep_on(sem_t *semaphore) {
    int cancel_state = 0; /* helpers use a caller's stack, so it must not be unwound under them */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    while (sem_wait(semaphore) != 0) {
        /* A signal interrupted the wait. */
    }
    pthread_setcancelstate(cancel_state, NULL);
}

static bool replace_offer(helper *to, team *expected, team *replacement) {
    return atomic_load(&to->offer) == expected &&
           atomic_compare_exchange_strong(&to->offer, &expected, replacement);
}

static _Atomic int64_t *next_task_of(team *t, int32_t seat) {
    return seat == 0 ? &t->next_task : &t->seated[seat]->next_task;
}

/* Runs what is left of the tasks dealt to a seat, but for the first, which goes with the seat. */
static void run_later_tasks(team *t, int32_t seat, void *scratch) {
    _Atomic int64_t *next = next_task_of(t, seat);
    while (atomic_load_explicit(next, memory_order_relaxed) < t->job.count) {
        const int64_t index = atomic_fetch_add_explicit(next, t->seats, memory_order_relaxed);
        if (index < t->job.count)
            t->job.task(t->job.context, index, scratch);
    }
}

/* There are no more seats than tasks. */
static void run_tasks(team *t, int32_t seat, void *scratch) {
    t->job.task(t->job.context, seat, scratch);
    if (t->job.count > t->seats)
        for (int32_t offset = 0; offset < t->seats && offset < SEATS_IN_REACH; offset++)
            run_later_tasks(t, (seat + offset) % t->seats, scratch);
}

static void take_seat(team *t, int32_t seat, void *scratch) {
    /*
     * Both sides exchange `asleep`, so either a helper sees its offer or its waker sees the flag.
     */
    const int32_t first = seat * WAKES_PER_SEAT + 1;
    for (int32_t next = first; next < first + WAKES_PER_SEAT && next < t->seats; next++)
        if (atomic_exchange(&t->seated[next]->asleep, false))
            sem_post(&t->seated[next]->wake);

    run_tasks(t, seat, scratch);
}

static void *help(void *argument) {
    helper *self = argument;
    /* Follow the process's mask, not that of a pinned thread that happened to call first. */
    cpu_set_t mask;
    if (sched_getaffinity(getpid(), sizeof mask, &mask) == 0)
        sched_setaffinity(0, sizeof mask, &mask);
    pthread_setname_np(pthread_self(), "brim");
    brim_cpu_thread_is_lent = true;
    for (;;) {
        if (!spin_while(self, NULL)) {
            atomic_exchange(&self->asleep, true);
            /* Whoever clears the flag first decides whether there is a post to collect. */
            if (!atomic_load(&self->offer) || !atomic_exchange(&self->asleep, false))
                sleep_on(&self->wake);
        }
        team *t = atomic_load(&self->offer);
        if (!t)
            continue;
        __builtin_prefetch(&t->job);
        if (!replace_offer(self, t, &working))
            continue;
        fesetmode(&t->modes);
        take_seat(t, self->seat, self->scratch.memory);
        if (atomic_exchange(&self->offer, NULL) == &awaited)
            sem_post(&self->done);
    }
    return NULL;
}

/* If the system refuses a thread, jobs run on those that there are. */
static void start_helpers(int32_t wanted) {
    sigset_t all;
    sigset_t callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers); /* the program's signals are not for helpers */
    lock_starting();
    for (int32_t index = atomic_load(&helper_count); index < wanted; index++) {
        helper *fresh = &helpers[index];
        *fresh = (helper){0}; /* a fork may have caught the parent's half way through a change */
        sem_init(&fresh->wake, 0, 0);
        sem_init(&fresh->done, 0, 0);
        pthread_t thread;
        if (pthread_create(&thread, NULL, help, fresh) != 0)
            break;
        pthread_detach(thread);
        atomic_store(&helper_count, index + 1);
    }
    unlock_starting();
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

static void release(helper *one) {
    atomic_store_explicit(&one->reserved, false, memory_order_release);
}

/* Seats free helpers in a fixed order, each with enough scratch memory. */
static void gather(team *t, int32_t threads) {
    if (atomic_load(&helper_count) < threads - 1)
        start_helpers(threads - 1);
    const helper *end = helpers + atomic_load(&helper_count);
    for (helper *one = helpers; one < end && t->seats < threads; one++) {
        if (atomic_load_explicit(&one->reserved, memory_order_relaxed) ||
            atomic_exchange_explicit(&one->reserved, true, memory_order_acquire))
            continue;
        if (!brim_cpu_scratch_fit(&one->scratch, t->job.scratch_bytes)) {
            release(one);
            return;
        }
        t->seated[t->seats++] = one;
    }
}

void brim_cpu_run_with_helpers(const cpu_job *job, int32_t threads, void *scratch) {
    helper *seated[CPU_MAX_THREADS];
    team t = {.job = *job, .seats = 1, .seated = seated};
    fegetmode(&t.modes);
    gather(&t, threads);
    const int32_t seats = t.seats;
    if (job->count > seats)
        for (int32_t seat = 0; seat < seats; seat++)
            atomic_store_explicit(next_task_of(&t, seat), seats + seat, memory_order_relaxed);

    /* Backwards, so that a seat's offer stands before its waker's does. */
    for (int32_t seat = seats - 1; seat > 0; seat--) {
        seated[seat]->seat = seat;
        atomic_store_explicit(&seated[seat]->offer, &t, memory_order_release);
    }
    take_seat(&t, 0, scratch);
    /* Backwards again, as the last seats are the last to be woken. */
    for (int32_t seat = seats - 1; seat > 0; seat--)
        if (replace_offer(seated[seat], &t, NULL))
            run_tasks(&t, seat, scratch);
    for (int32_t seat = 1; seat < seats; seat++)
        if (!spin_while(seated[seat], &working) && replace_offer(seated[seat], &working, &awaited))
            sleep_on(&seated[seat]->done);
    /* Only now, since a helper that is still at work may be about to wake another. */
    for (int32_t seat = 1; seat < seats; seat++)
        release(seated[seat]);
}
