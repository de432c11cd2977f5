/* What the kernels need of a program's own code, beyond the names that glue.h promises. */
#ifndef BRIM_PARALLEL_CUDA_KERNELS_CUSTOM_VALUES_H
#define BRIM_PARALLEL_CUDA_KERNELS_CUSTOM_VALUES_H

/* The numbers of brim_pattern and brim_strategy. */
#define PATTERN_FOR 1
#define PATTERN_REDUCE 2
#define PATTERN_INCLUSIVE_SCAN 3
#define STRATEGY_ATOMIC 3

#define COMBINE(left, right) brim_combine(left, right)
#if BRIM_STRATEGY == STRATEGY_ATOMIC
#define STORE_ATOMICALLY(value) brim_store_atomically(value, BRIM_ARGUMENTS)
#else
#define STORE_ATOMICALLY(value)
#endif

#endif
