/* Executors: a program lends its own threads to a CPU queue, and Brim starts none for it. */
#ifndef BRIM_EXECUTOR_H
#define BRIM_EXECUTOR_H

#include <brim/queue.h>

/* One thread's part in a parallel step: it takes work until none is left. */
typedef void (*brim_executor_task)(void *context, int32_t index);

typedef struct brim_executor {
    size_t struct_size;
    /*
     * Calls task(context, index) at most once for each index from 0 to count - 1, and returns after
     * those calls have, with their writes visible. They may run on any threads and in any order,
     * together or in turn; none waits for another to start. Brim's caller does whatever work they
     * leave. `count` is from 2 to `threads`.
     *
     * It runs on the thread that called Brim, so concurrent or nested calls to Brim make concurrent
     * or nested calls to it. It must return normally: no exception or longjmp may cross Brim.
     */
    void (*run)(void *user_data, int32_t count, brim_executor_task task, void *context);
    void *user_data;  /* stays the caller's, and must outlive the queue */
    int32_t threads;  /* how many calls it expects to run at once; at least 1 */
    int32_t reserved; /* zero */
} brim_executor;

/*
 * Makes a queue on the CPU whose parallel work goes through a copy of `executor`. The queue's
 * compute units are the executor's threads.
 */
BRIM_API brim_status brim_queue_create_with_executor(brim_device *device,
                                                     const brim_executor *executor,
                                                     brim_queue **queue);

#endif
