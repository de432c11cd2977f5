/* How many threads this process should use. */
#ifndef BRIM_RUNTIME_CPU_THREAD_COUNT_H
#define BRIM_RUNTIME_CPU_THREAD_COUNT_H

#include <stdint.h>

/* What the settings ask for, or else this process's share of the machine. */
int32_t brim_cpu_thread_count(void);

/* What limits a process that may be one of several ranks on its node. Each is at least 1. */
typedef struct cpu_allowance {
    int32_t processors;      /* in its affinity mask */
    int32_t node_processors; /* that all the ranks have between them, its own included */
    int32_t quota;           /* of all the ranks together */
    int32_t ranks;
} cpu_allowance;

/* The threads that each rank may have; at least 1. */
int32_t brim_cpu_share(cpu_allowance allowance);

/*
 * The processors' worth of time that a process's control groups allow, rounded up; INT32_MAX if
 * there is no quota. `membership` is its /proc/PID/cgroup, and `root` is /sys/fs/cgroup.
 */
int32_t brim_cpu_quota(const char *membership, const char *root);

#endif
