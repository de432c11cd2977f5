/* The stand-in driver's functions. */
#ifndef BRIM_GPU_MODEL_MODULE_H
#define BRIM_GPU_MODEL_MODULE_H

#include "compiler/compiled_kernel.h"
#include "runtime/cuda/occupancy.h"

typedef struct function {
    struct function *next; /* of its module */
    char name[256];
    compiled_kernel code; /* its bounds and registers are the final ones */
    int static_bytes;
    int shared_bytes_allowed;
    int cluster_size_allowed;
    int carve_out_percent;
} function;

/* A multiprocessor of the model is that of an H100. */
static inline const cuda_limits *unit_limits(void) {
    return brim_occupancy_architecture(90);
}

#endif
