/* The threads that Brim starts. */
#ifndef BRIM_RUNTIME_CPU_HELPERS_H
#define BRIM_RUNTIME_CPU_HELPERS_H

#include "runtime/cpu/pool.h"

/*
 * Runs a job on the calling thread, which works in `scratch`, and on up to threads - 1 helpers.
 * `threads` is at most CPU_MAX_THREADS, and at most the job's count.
 */
void brim_cpu_run_with_helpers(const cpu_job *job, int32_t threads, void *scratch);

#endif
