/* The memory that threads pack their operands in. It is kept for later jobs. */
#ifndef BRIM_RUNTIME_CPU_SCRATCH_H
#define BRIM_RUNTIME_CPU_SCRATCH_H

#include <stdbool.h>
#include <stdint.h>

typedef struct cpu_scratch {
    void *memory; /* aligned to a cache line */
    int64_t bytes;
} cpu_scratch;

/* Grows it to at least `bytes`, losing its contents. False if there is no memory. */
bool brim_cpu_scratch_fit(cpu_scratch *scratch, int64_t bytes);

/* For threads that are not the pool's, which come and go. NULL if there is no memory. */
cpu_scratch *brim_cpu_scratch_borrow(int64_t bytes);
void brim_cpu_scratch_return(cpu_scratch *scratch);

#endif
