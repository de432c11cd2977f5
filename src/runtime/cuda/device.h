/* CUDA devices, real and described. */
#ifndef BRIM_RUNTIME_CUDA_DEVICE_H
#define BRIM_RUNTIME_CUDA_DEVICE_H

#include "runtime/cuda/occupancy.h"
#include "runtime/device.h"

#include <stdbool.h>

enum {
    MAX_CUDA_DEVICES = 64
};

/* The `state` of a CUDA device. */
typedef struct cuda_device {
    void *context;             /* the primary one */
    const cuda_limits *limits; /* on an offline device, which has no context */
    int handle;
    int32_t compute_capability;
    char model[128];
    char architecture[16];
} cuda_device;

/* One device that plans for an H100 SXM, with no driver. */
extern const runtime_backend brim_offline_h100_runtime;

/* The first device that Brim has kernels for, or -1. It creates no context. */
int32_t brim_cuda_default_ordinal(void);

/*
 * Makes the primary context current even over a green one, for what must outlast that or concerns
 * the whole device. On success, end with brim_cuda_leave(true).
 */
brim_status brim_cuda_enter_primary(const brim_device *device);

#endif
