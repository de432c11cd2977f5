/* A small kernel that uses most of the primitives, and makes one mistake on request. */
#ifndef BRIM_GPU_MODEL_PLANTED_H
#define BRIM_GPU_MODEL_PLANTED_H

#include "gemm/cuda/kernels/parameters.h"

typedef enum planted_bug {
    NO_BUG,
    NO_WAIT_FOR_PREVIOUS_KERNEL,
    NO_BARRIER_AFTER_INIT,
    TOO_MANY_BYTES_EXPECTED,
    NO_WAIT_FOR_LOAD,
    NO_WGMMA_FENCE,
    NO_WAIT_FOR_WGMMA,
    SHARED_OVERRUN,
    NO_PROXY_FENCE,
    STAGING_REUSED_EARLY,
    NO_WAIT_FOR_STORE,
    RELAXED_CLUSTER_ARRIVAL,
    EXIT_BEFORE_PEER_READS,
    GLOBAL_OVERRUN,
    NO_RELEASE,
    NO_ACQUIRE,
    WAIT_FOR_WHOLE_GRID,
} planted_bug;

enum {
    PLANTED_GROUPS = 4, /* in clusters of 2 */
    PLANTED_THREADS = 128,
    PLANTED_TILE_BYTES = 64 * 64 * 2,
    PLANTED_SHARED_BYTES = 1024 + PLANTED_TILE_BYTES + 4 * PLANTED_THREADS,
};

/* Group g squares a tile of bf16 whose elements are all g + 1, which makes them 64 (g + 1)^2. */
typedef struct planted_memory {
    uint16_t tiles[PLANTED_GROUPS][64 * 64];
    float squares[PLANTED_GROUPS][PLANTED_THREADS];
    uint64_t counter;
    float total;                          /* of `from_peers`, by whoever finds them all there */
    float from_peers[PLANTED_GROUPS + 1]; /* the last is spare, and ends the allocation */
} planted_memory;

typedef struct planted_parameters {
    tensor_map tiles;
    tensor_map squares;
    uint64_t memory;
    planted_bug bug;
} planted_parameters;

#endif
