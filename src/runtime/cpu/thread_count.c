#include "runtime/cpu/thread_count.h"

#include "base/log.h"
#include "base/settings.h"
#include "runtime/cpu/pool.h"

#include <sched.h>
#include <unistd.h>

static int32_t least(int32_t a, int32_t b) {
    return a < b ? a : b;
}

int32_t brim_cpu_share(cpu_allowance allowance) {
    /* Launchers deal ranks out evenly over masks of one size: cores, sockets or the whole node. */
    const int32_t masks = allowance.node_processors / allowance.processors;
    const int32_t sharers = (allowance.ranks - 1) / masks + 1;
    const int32_t share = least(allowance.processors / sharers, allowance.quota / allowance.ranks);
    return share > 0 ? share : 1;
}

static cpu_allowance read_allowance(void) {
    const int32_t ranks = brim_settings()->ranks_on_node;
    cpu_allowance allowance = {.quota = brim_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup"),
                               .ranks = ranks > 0 ? ranks : 1};
    cpu_set_t own;
    if (sched_getaffinity(getpid(), sizeof own, &own) != 0) {
        allowance.processors = allowance.node_processors = (int32_t)sysconf(_SC_NPROCESSORS_ONLN);
        return allowance;
    }
    /* A job may have only part of its node. The launcher's own mask tells how much. */
    cpu_set_t all;
    if (sched_getaffinity(getppid(), sizeof all, &all) != 0)
        CPU_ZERO(&all);
    CPU_OR(&all, &all, &own);
    allowance.processors = CPU_COUNT(&own);
    allowance.node_processors = CPU_COUNT(&all);
    return allowance;
}

int32_t brim_cpu_thread_count(void) {
    const settings *set = brim_settings();
    const int32_t asked = set->threads > 0 ? set->threads : set->openmp_threads;
    if (asked > 0)
        return least(asked, CPU_MAX_THREADS);
    const cpu_allowance allowance = read_allowance();
    if (allowance.ranks > 1)
        brim_log("cpu: %d ranks share %d processors, and this one may run on %d", allowance.ranks,
                 allowance.node_processors, allowance.processors);
    return least(brim_cpu_share(allowance), CPU_MAX_THREADS);
}
