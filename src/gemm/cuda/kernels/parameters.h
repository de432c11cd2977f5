/*
 * What the launcher hands to each kernel. Rows and columns are the kernel's own: those of D, or of
 * its transpose if the solution is swapped, in which case A and B have changed places too.
 */
#ifndef BRIM_GEMM_CUDA_KERNELS_PARAMETERS_H
#define BRIM_GEMM_CUDA_KERNELS_PARAMETERS_H

#include <stdint.h>

/* The values of brim_type, brim_activation and brim_fixup, which a kernel cannot include. */
enum {
    ELEMENT_FP16 = 1,
    ELEMENT_BF16 = 2,
    ELEMENT_FP32 = 3
};
enum {
    ACTIVATION_NONE,
    ACTIVATION_RELU,
    ACTIVATION_GELU,
    ACTIVATION_SILU,
    ACTIVATION_GELU_TANH
};
enum {
    FIXUP_NONE = 1,
    FIXUP_LAST_ARRIVER,
    FIXUP_SECOND_KERNEL,
    FIXUP_CLUSTER
};

/* How sums reach D. Boxes are for a 16-bit D with nothing to apply but alpha; strips do anything. */
enum {
    STORE_STRIPS,
    STORE_BOXES_BY_THREADS,
    STORE_BOXES_BY_TMA
};

typedef struct __attribute__((aligned(64))) tensor_map {
    uint64_t opaque[16];
} tensor_map;

typedef struct strided_matrix {
    uint64_t address;
    int64_t row_bytes; /* strides */
    int64_t column_bytes;
    int64_t batch_bytes;
    int32_t type;
    float scale;
} strided_matrix;

/* D, and everything that happens to a sum on its way there. */
typedef struct gemm_output {
    int64_t rows;
    int64_t columns;
    strided_matrix d;     /* its scale is alpha */
    int32_t addend_count; /* C and the bias, as far as they are read */
    int32_t activation;
    int32_t column_major;  /* D's lines, along which elements are closest, are its columns */
    int32_t quads_aligned; /* each line is whole, aligned runs of four adjacent elements */
    strided_matrix addends[2];
} gemm_output;

/* An input as threads load it: lines of 16-bit elements, in any alignment and with any strides. */
typedef struct line_source {
    uint64_t address;
    uint64_t span_begin; /* every byte from here to span_end may be read */
    uint64_t span_end;
    int64_t lines;
    int64_t length;
    int64_t line_bytes; /* strides */
    int64_t element_bytes;
    int64_t batch_bytes;
} line_source;

typedef struct gemm_input {
    int32_t mn_major; /* its lines run along its rows or columns, rather than along K */
    int32_t by_threads;
    int32_t batched;
    int32_t prefetch_period; /* this many tiles share it, and take turns to prefetch it */
} gemm_input;

/* Who computes what, and where partial sums meet. */
typedef struct gemm_sharing {
    int32_t work[8];  /* the fields of a partition */
    int32_t order[3]; /* and of a tile_order, in the problem's own rows and columns */
    int32_t swapped;
    int32_t cluster_rows; /* a worker's groups: 1 or 2 along each axis, ranked rows first */
    int32_t cluster_columns;
    int32_t one_slot_for_a_pair;
    uint64_t slots; /* within a slot: each group's tile, as four sums for each thread in turn */
} gemm_sharing;

typedef struct gemm_parameters {
    tensor_map a_map;
    tensor_map b_map;
    tensor_map d_map;      /* boxes of 64 x 64 */
    tensor_map d_edge_map; /* the columns of a tile that those leave over */
    gemm_sharing sharing;
    gemm_input a;
    gemm_input b;
    int32_t knob;
    int32_t bf16;
    int32_t launch;
    int32_t fixup;
    int32_t stages;
    uint32_t stage_bytes;
    uint32_t tma_bytes;          /* what TMA brings to one stage */
    int32_t staging_over_stages; /* no group has a second segment, so stages are free after it */
    int32_t store;
    int32_t prefetch_iterations;
    int32_t chunks;       /* chunked kernels: the parts in which a whole tile is summed */
    uint32_t preassigned; /* dynamic launches: this many workers start with a unit, unclaimed */
    uint32_t claims;      /* and this many claims are made in all, each worker's last in vain */
    uint64_t claim_counter;
    uint64_t tile_counters;
    gemm_output output;
    line_source a_lines;
    line_source b_lines;
} gemm_parameters;

/* gemm_reduce: adds the partial sums of shared tiles, and finishes them. */
typedef struct reduce_parameters {
    gemm_sharing sharing;
    gemm_output output;
    int32_t tile_rows;
    int32_t tile_columns;
    int32_t ways; /* 1, 2, 4 or 8 threads each add a run of a sum's parts, then add their runs */
    int32_t pieces_per_tile; /* a group takes a piece: HELPER_THREADS / ways times four sums */
    int32_t pieces;
} reduce_parameters;

/* gemm_without_product: the epilogue alone, where alpha or k is 0. */
typedef struct without_product_parameters {
    gemm_output output;
    int64_t batches;
} without_product_parameters;

typedef struct pack_job {
    line_source source;
    uint64_t destination;
    int64_t line_bytes; /* the destination's strides */
    int64_t batch_bytes;
    int64_t pieces; /* of PACK_LINES x PACK_ELEMENTS, in all batches */
} pack_job;

/* gemm_pack: copies one or both inputs to aligned lines. */
typedef struct pack_parameters {
    pack_job jobs[2];
} pack_parameters;

#endif
