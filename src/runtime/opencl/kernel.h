/* OpenCL kernels. */
#ifndef BRIM_RUNTIME_OPENCL_KERNEL_H
#define BRIM_RUNTIME_OPENCL_KERNEL_H

#include "runtime/kernel.h"
#include "runtime/opencl/device.h"

#include <pthread.h>

/* The `state` of a kernel. */
typedef struct opencl_kernel {
    void *handle;            /* a cl_kernel that is Brim's alone, even if the caller gave one */
    pthread_mutex_t binding; /* held from setting its arguments until it is enqueued */
    int32_t argument_count;
    int32_t max_group_size;
    int32_t sub_group_size;
    size_t required_group_size[3];                /* zeros unless its source fixes it */
    uint8_t argument_kinds[MAX_KERNEL_ARGUMENTS]; /* 0 where the driver does not tell */
} opencl_kernel;

extern const kernel_backend brim_opencl_kernels;

/* Another kernel of the same program, with no second compilation. Either may be destroyed first. */
brim_status brim_opencl_kernel_sibling(const brim_kernel *kernel, const char *entry,
                                       brim_kernel **sibling);

/* Gives a cl_program to be released, from the cache on disk if it is there. */
brim_status brim_opencl_build(const opencl_device *device, const brim_kernel_source *source,
                              void **program, int32_t *from_cache);

/* The queries and the launch of the kernel_backend. */
brim_status brim_opencl_limits(const brim_kernel *kernel, int64_t local_memory_bytes,
                               brim_kernel_limits *limits);
brim_status brim_opencl_residency(const brim_kernel *kernel, const brim_queue *queue,
                                  const brim_grid *grid, int32_t percent,
                                  brim_residency *residency);
brim_status brim_opencl_launch(const brim_kernel *kernel, brim_queue *queue, const brim_grid *grid,
                               const brim_argument *arguments, int32_t argument_count,
                               int32_t percent, brim_launch_report *report);

#endif
