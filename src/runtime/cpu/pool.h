/* Parallel jobs, on the process's one pool of threads or on a queue's executor. */
#ifndef BRIM_RUNTIME_CPU_POOL_H
#define BRIM_RUNTIME_CPU_POOL_H

#include <brim/queue.h>
#include <stdbool.h>

enum {
    CPU_MAX_THREADS = 1024,
    CPU_LINE_BYTES = 64,
};

/* `scratch` is aligned to a cache line, holds anything, and is the task's own until it returns. */
typedef void (*cpu_task)(void *context, int64_t index, void *scratch);

typedef struct cpu_job {
    cpu_task task;
    void *context;
    int64_t count;   /* of tasks */
    int32_t threads; /* the most that may take part, the caller's included */
    int64_t scratch_bytes;
} cpu_job;

/* Whether this thread works on another's job, so that it must not wait for that job's end. */
extern _Thread_local bool brim_cpu_thread_is_lent;

/*
 * Runs every task once, in the caller's floating-point modes, and returns when all are done. One
 * thread may run them all, in any order, so a task must never wait for another to start. On the
 * pool, task i tends to go to the same thread in each job.
 * Any thread may call this at any time: from a task, beside other callers, or after a fork. It
 * fails only for lack of scratch memory, and then before any task has run.
 */
brim_status brim_cpu_pool_run(const brim_queue *queue, const cpu_job *job);

#endif
