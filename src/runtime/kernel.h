/* Kernels inside the library, and what a back end supplies for them. */
#ifndef BRIM_RUNTIME_KERNEL_H
#define BRIM_RUNTIME_KERNEL_H

#include "runtime/device.h"

#include <brim/occupancy.h>

struct brim_kernel {
    brim_device *device;
    brim_kernel_info info; /* its name is the kernel's own, and is freed with it */
    void *state;           /* the back end's */
};

/* Arguments are checked before any of these is called, and every entry of a grid is filled in. */
struct kernel_backend {
    /* Each fills `state` and `info`. NULL where the back end has no such kernels. */
    brim_status (*compile)(const brim_kernel_source *source, brim_kernel *kernel);
    brim_status (*wrap)(void *native, brim_kernel *kernel);
    void (*destroy)(brim_kernel *kernel);

    brim_status (*limits)(const brim_kernel *kernel, int64_t local_memory_bytes,
                          brim_kernel_limits *limits);
    /* For a group that keeps to the limits. `queue` may be NULL, and `percent` is 100 for the most.
     */
    brim_status (*residency)(const brim_kernel *kernel, const brim_queue *queue,
                             const brim_grid *grid, int32_t percent, brim_residency *residency);
    /* The grid keeps to the limits and is not empty. `report` may be NULL. */
    brim_status (*launch)(const brim_kernel *kernel, brim_queue *queue, const brim_grid *grid,
                          const brim_argument *arguments, int32_t argument_count, int32_t percent,
                          brim_launch_report *report);
};

/* brim_kernel_launch for the library's own operations: no tool sees it, and no tuner is asked. */
brim_status brim_kernel_submit(const brim_kernel *kernel, brim_queue *queue, const brim_grid *grid,
                               const brim_argument *arguments, int32_t argument_count,
                               int32_t percent, brim_launch_report *report);

#endif
