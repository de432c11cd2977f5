/* How a reduce or a scan of some count is cut into tiles, groups and kernels. */
#ifndef BRIM_PARALLEL_CUDA_SCHEDULE_H
#define BRIM_PARALLEL_CUDA_SCHEDULE_H

#include "parallel/backend.h"
#include "parallel/cuda/kernels/layout.h"

enum {
    MAX_CLUSTER_CHUNKS = 16
};

/* What a kernel makes of its elements. */
typedef struct leaf_shape {
    int32_t elements;    /* in a leaf of its tree */
    int32_t value_bytes; /* of the leaf */
    int32_t pack_bytes;  /* of those elements, if the kernel is built in; otherwise 0 */
} leaf_shape;

typedef struct parallel_schedule {
    parallel_work work; /* of the first kernel, but for its workspace */
    int64_t shared_bytes;
    int64_t workspace_bytes; /* whether or not it gets a cluster */
} parallel_schedule;

/* More threads than this would have no leaf. */
int32_t brim_cuda_most_leaves(const leaf_shape *leaf);

/* The largest count that may run as one cluster. */
int64_t brim_cuda_most_in_cluster(const brim_parallel_plan *plan, const leaf_shape *leaf);

/*
 * `cluster_size` is the largest that may be used. A scan's tiles and digits set its bits, and so
 * depend only on the count and the leaf.
 */
parallel_schedule brim_cuda_schedule(const brim_parallel_plan *plan, const leaf_shape *leaf,
                                     int64_t count, int32_t cluster_size);

#endif
