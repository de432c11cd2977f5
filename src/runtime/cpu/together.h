/* Jobs whose tasks may wait for each other, which the pool does not allow. */
#ifndef BRIM_RUNTIME_CPU_TOGETHER_H
#define BRIM_RUNTIME_CPU_TOGETHER_H

#include "runtime/cpu/pool.h"

/* Runs every task at once, each on a thread of its own; or fails, and runs none. */
brim_status brim_cpu_run_together(const cpu_job *job);

#endif
