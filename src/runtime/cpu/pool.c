/* Sends a job to the threads that its queue stands for. */
#include "runtime/cpu/pool.h"

#include "base/error.h"
#include "runtime/cpu/helpers.h"
#include "runtime/cpu/scratch.h"
#include "runtime/device.h"

#include <fenv.h>
#include <inttypes.h>
#include <stdalign.h>
#include <stdatomic.h>

_Thread_local bool brim_cpu_thread_is_lent;

/* A job on an executor. No task is set aside for a call, since any call may be left out. */
typedef struct lent_job {
    alignas(CPU_LINE_BYTES) _Atomic int64_t next_task;
    alignas(CPU_LINE_BYTES) cpu_job job;
    femode_t modes;
    void *callers_scratch; /* lent to call 0 */
} lent_job;

static void run_remaining_tasks(lent_job *lent, void *scratch) {
    for (;;) {
        const int64_t index = atomic_fetch_add_explicit(&lent->next_task, 1, memory_order_relaxed);
        if (index >= lent->job.count)
            return;
        lent->job.task(lent->job.context, index, scratch);
    }
}

static void take_part(void *context, int32_t index) {
    lent_job *lent = context;
    cpu_scratch *borrowed = index != 0 ? brim_cpu_scratch_borrow(lent->job.scratch_bytes) : NULL;
    if (index != 0 && !borrowed)
        return;
    femode_t own_modes;
    fegetmode(&own_modes);
    fesetmode(&lent->modes);
    const bool was_lent = brim_cpu_thread_is_lent;
    brim_cpu_thread_is_lent = true;
    run_remaining_tasks(lent, borrowed ? borrowed->memory : lent->callers_scratch);
    brim_cpu_thread_is_lent = was_lent;
    fesetmode(&own_modes);
    if (borrowed)
        brim_cpu_scratch_return(borrowed);
}

static void run_on_executor(const brim_executor *executor, const cpu_job *job, int32_t threads,
                            void *scratch) {
    lent_job lent = {.job = *job, .callers_scratch = scratch};
    fegetmode(&lent.modes);
    executor->run(executor->user_data, threads, take_part, &lent);
    if (atomic_load_explicit(&lent.next_task, memory_order_relaxed) < job->count)
        take_part(&lent, 0);
}

brim_status brim_cpu_pool_run(const brim_queue *queue, const cpu_job *job) {
    cpu_scratch *own = brim_cpu_scratch_borrow(job->scratch_bytes);
    if (!own)
        return BRIM_FAIL(BRIM_ERROR_OUT_OF_MEMORY,
                         "cpu: no memory for %" PRId64 " bytes of packing buffers",
                         job->scratch_bytes);
    const int32_t allowed =
        job->threads < queue->compute_units ? job->threads : queue->compute_units;
    const int32_t threads = job->count < allowed ? (int32_t)job->count : allowed;
    if (threads <= 1) {
        for (int64_t index = 0; index < job->count; index++)
            job->task(job->context, index, own->memory);
    } else if (queue->executor.run) {
        run_on_executor(&queue->executor, job, threads, own->memory);
    } else {
        brim_cpu_run_with_helpers(job, threads, own->memory);
    }
    brim_cpu_scratch_return(own);
    return BRIM_OK;
}
