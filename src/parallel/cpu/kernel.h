/* The built-in operators over one block. Every instruction set gives the same bits. */
#ifndef BRIM_PARALLEL_CPU_KERNEL_H
#define BRIM_PARALLEL_CPU_KERNEL_H

#include <brim/parallel.h>
#include <stdbool.h>

/* One operator on one accumulator type. Counts are at least 1. */
typedef struct cpu_operator {
    /* An indexed operator gives the index from 0. */
    void (*reduce)(void *result, const void *accumulators, int64_t count);
    /* Scans on from `carry`, and advances it; `to` may be `from`. NULL for an indexed operator. */
    void (*scan)(void *to, const void *from, int64_t count, void *carry, bool exclusive);
    /* Combines each of `rows` arrays of `width` values into `left`, in turn. */
    void (*fold)(void *left, const void *right, int64_t rows, int64_t width);
} cpu_operator;

typedef void (*cpu_conversion)(void *to, const void *from, int64_t count);
/* Gives a float, or 64 bits of an integer. */
typedef void (*cpu_widening_sum)(void *result, const void *elements, int64_t count);

enum {
    BLOCK_BYTES = 32768, /* the most values that scratch memory holds at once */
    CPU_TYPES = BRIM_TYPE_UINT64 + 1,
    CPU_OPERATORS = BRIM_OPERATOR_XOR + 1,
};

typedef struct cpu_parallel_kernels {
    cpu_operator operators[CPU_TYPES][CPU_OPERATORS]; /* by accumulator */
    /* By the type in memory, and whether the accumulator has 64 bits; NULL if no bit changes. */
    cpu_conversion widen[CPU_TYPES][2];
    cpu_conversion narrow[CPU_TYPES];
    cpu_widening_sum widening_sum[CPU_TYPES]; /* straight from the input */
} cpu_parallel_kernels;

extern const cpu_parallel_kernels brim_cpu_parallel_portable;
extern const cpu_parallel_kernels brim_cpu_parallel_avx2;
extern const cpu_parallel_kernels brim_cpu_parallel_avx512;

#endif
