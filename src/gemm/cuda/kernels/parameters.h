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

/* How sums reach D. Boxes are for 16-bit lines of adjacent elements; strips do anything. */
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
    uint32_t whole_iterations; /* threads may copy whole runs of 16 bytes in this many */
    uint32_t iteration_bytes;  /* for those: the strides between iterations, and between blocks */
    uint32_t block_bytes;
    int32_t shifted; /* its lines are copied as they lie, and then shifted */
    int32_t batched;
    int32_t slice_lines; /* what each of the groups that share a tile of it loads */
    uint32_t ranks;      /* a bit for each of those, from the first on; 0 if there is only one */
    int32_t edge;        /* the rows of A, or the columns of B, in a box of its second tensor map */
    int32_t size;        /* the rows of A, or the columns of B, if TMA loads it */
    uint32_t maps;       /* a bit for each of its tensor maps that is in use */
    uint32_t prefetch_mask; /* one less than the workers that take turns to prefetch a tile */
} gemm_input;

/* Who computes what, and where partial sums meet. */
typedef struct gemm_sharing {
    int32_t work[8];  /* the fields of a partition */
    int32_t order[3]; /* and of a tile_order, in the problem's own rows and columns */
    int32_t swapped;
    uint32_t row_bits; /* a worker has 1, 2 or 4 groups along each axis, ranked rows first */
    uint32_t column_bits;
    uint32_t group_bits; /* their sum */
    int32_t one_slot_for_a_pair;
    uint64_t slots; /* within a slot: each group's tile, as four sums for each thread in turn */
} gemm_sharing;

typedef struct gemm_parameters {
    tensor_map input_maps[2][2]; /* for A and B: a box, and a narrower one for an edge */
    tensor_map d_map;            /* boxes of 64 x 64 */
    tensor_map d_edge_map;       /* the columns of a tile that those leave over */
    gemm_sharing sharing;
    gemm_input inputs[2];

    int32_t bf16;
    int32_t launch;
    int32_t fixup;
    int32_t stages;
    uint32_t stage_bytes;
    int32_t staging_over_stages; /* no group has a second segment, so stages are free after it */
    uint32_t staging_bytes;      /* otherwise: what each consumer has after them */
    int32_t store;
    float store_scale;    /* alpha, unless the epilogue has applied it */
    int32_t has_epilogue; /* 1 if there is more to apply than alpha */
    int32_t
        matrix_addends; /* how many of the addends are read as matrices; the other is a vector */
    int32_t prefetch_iterations;
    int32_t prefetch_partials;
    uint32_t cells_per_owner; /* in the cluster fix-up */
    int32_t chunks;           /* chunked kernels: the parts in which a whole tile is summed */
    uint32_t preassigned;     /* dynamic launches: this many workers start with a unit, unclaimed */
    uint32_t claims;          /* and this many claims are made in all, each worker's last in vain */
    uint64_t claim_counter;
    uint64_t tile_counters;
    gemm_output output;
    line_source input_lines[2];
} gemm_parameters;

/* gemm_reduce: adds the partial sums of shared tiles, and finishes them. */
typedef struct reduce_parameters {
    gemm_sharing sharing;
    gemm_output output;
    int32_t tile_rows;
    int32_t tile_columns;
    uint32_t tile_bytes;
    uint32_t runs_per_tile; /* each of REDUCE_QUADS times four sums */
    int32_t groups_per_tile;
    uint32_t way_bits; /* 1 << way_bits threads each add some of a sum's parts, then add those */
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
