/* How many groups fit on a GPU, worked out from its limits, for when there is no driver to ask. */
#ifndef BRIM_RUNTIME_CUDA_OCCUPANCY_H
#define BRIM_RUNTIME_CUDA_OCCUPANCY_H

#include <stdint.h>

enum {
    MAX_CLUSTER_SIZE = 16
};

/* A unit is a multiprocessor. */
typedef struct cuda_limits {
    int32_t threads_per_group;
    int32_t warps_per_unit;
    int32_t groups_per_unit;
    int32_t registers_per_unit;
    int32_t shared_bytes_per_group;
    int32_t shared_bytes_per_unit;
    int32_t reserved_shared_bytes; /* what the system adds to each group */
    /* The groups that clusters of each size place, where a unit holds one group, and two. */
    int32_t groups_placed[2][MAX_CLUSTER_SIZE + 1];
} cuda_limits;

/* `registers` are for each thread. 0 if no group fits. */
int32_t brim_occupancy_groups(const cuda_limits *limits, int32_t threads, int32_t registers,
                              int32_t shared_bytes);

/* The clusters that the device holds at once, if each unit holds `groups_per_unit`. */
int32_t brim_occupancy_clusters(const cuda_limits *limits, int32_t groups_per_unit,
                                int32_t cluster_size);

#endif
