/* Kernels inside the library, and what a back end supplies for them. */
#ifndef BRIM_RUNTIME_KERNEL_H
#define BRIM_RUNTIME_KERNEL_H

#include "runtime/device.h"

#include <brim/occupancy.h>

struct brim_kernel {
    brim_device *device;
    brim_kernel_info info; /* its name is the kernel's own, and is freed with it */
    void *state;           /* the back end's */
    uint64_t source_hash;  /* for tuning records; 0 if it has no source */
    /* What holds its largest group below the device's, if the back end can tell. */
    brim_resource group_size_limited_by;
};

enum {
    MAX_KERNEL_ARGUMENTS = 256
};

/*
 * Arguments are checked before any of these is called, every entry of a grid is filled in, a
 * source's options and file name are never NULL, and outputs start as zeros.
 */
struct kernel_backend {
    /*
     * Each fills `state` and `info`, or fails and keeps nothing. A name comes from malloc, or stays
     * NULL for the source's entry. NULL where the back end has no such kernels.
     */
    brim_status (*compile)(const brim_kernel_source *source, brim_kernel *kernel);
    brim_status (*wrap)(void *native, brim_kernel *kernel);
    void (*destroy)(brim_kernel *kernel);

    /* Every launch asks, so it must be cheap. A recommendation of 0 stands for the maximum. */
    brim_status (*limits)(const brim_kernel *kernel, int64_t local_memory_bytes,
                          brim_kernel_limits *limits);
    /*
     * For a group that keeps to the limits. `queue` may be NULL, and `percent` is 100 for the most.
     * A back end with no clusters leaves their fields alone.
     */
    brim_status (*residency)(const brim_kernel *kernel, const brim_queue *queue,
                             const brim_grid *grid, int32_t percent, brim_residency *residency);
    /*
     * The grid keeps to the limits and is not empty. Unless `report` is NULL, this fills its
     * occupancy and groups_per_unit.
     */
    brim_status (*launch)(const brim_kernel *kernel, brim_queue *queue, const brim_grid *grid,
                          const brim_argument *arguments, int32_t argument_count, int32_t percent,
                          brim_launch_report *report);
};

/* The first step of whatever makes a kernel for a caller. */
brim_status brim_kernel_clear_result(brim_kernel **kernel);

/* Makes a kernel of `made`, which a back end has filled. On failure its state is destroyed. */
brim_status brim_kernel_adopt(brim_kernel *made, const char *name, brim_kernel **kernel);

/* Copies and checks a caller's grid, and fills in every entry. `what` starts the message. */
brim_status brim_grid_read(const char *what, const brim_grid *callers, brim_grid *grid);

/* The rest takes the library's own structs, and ignores their struct_size. */
brim_status brim_grid_complete(const char *what, brim_grid *grid);

/* Of a complete grid. Each gives INT64_MAX for a product that is too large. */
int64_t brim_grid_groups(const brim_grid *grid);
int64_t brim_grid_group_size(const brim_grid *grid);
int64_t brim_grid_cluster_size(const brim_grid *grid);

/* Fails if the kernel is NULL, or the queue is on another device. The queue may be NULL. */
brim_status brim_kernel_check_queue(const char *what, const brim_kernel *kernel,
                                    const brim_queue *queue);

/* The launch queries. */
brim_status brim_kernel_limits_of(const brim_kernel *kernel, int64_t local_memory_bytes,
                                  brim_kernel_limits *limits);
brim_status brim_kernel_residency_of(const brim_kernel *kernel, const brim_queue *queue,
                                     const brim_grid *grid, int32_t percent,
                                     brim_residency *residency);

/* Why one group of a complete grid cannot run, or NULL if it keeps to the limits. */
const char *brim_kernel_obstacle(const brim_kernel *kernel, const brim_kernel_limits *limits,
                                 const brim_grid *grid, brim_resource *resource);

/*
 * Makes every check of a launch, completes the grid, and fills the report, if there is one, as far
 * as the grid tells. What is left is the back end's launch, unless the grid is empty.
 */
brim_status brim_kernel_admit(const brim_kernel *kernel, const brim_queue *queue, brim_grid *grid,
                              const brim_argument *arguments, int32_t argument_count,
                              int32_t percent, brim_launch_report *report);

/* brim_kernel_launch for the library's own operations: no tool sees it, and no tuner is asked. */
brim_status brim_kernel_submit(const brim_kernel *kernel, brim_queue *queue, const brim_grid *grid,
                               const brim_argument *arguments, int32_t argument_count,
                               int32_t percent, brim_launch_report *report);

#endif
