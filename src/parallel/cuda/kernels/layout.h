/* What the host and the kernels agree on: the work of a launch, and where its data lies. */
#ifndef BRIM_PARALLEL_CUDA_KERNELS_LAYOUT_H
#define BRIM_PARALLEL_CUDA_KERNELS_LAYOUT_H

#include <stdint.h>

#define USUAL_GROUP_SIZE 256

/* A step of a tree joins 2^this values, which a thread holds at once. */
#define TREE_RUN_BITS(value_bytes)                                                                 \
    ((value_bytes) <= 4 ? 4 : (value_bytes) <= 8 ? 3 : (value_bytes) <= 32 ? 2 : 1)

/* A built-in operator reads this many elements at once, and they make one leaf of its tree. */
#define PLAIN_PACK_ELEMENTS(element_bytes) ((element_bytes) <= 2 ? 8 : 16 / (element_bytes))

/* A workspace is a counter and then slots. A slot holds a value, 8 bytes of it in each cell. */
#define SLOT_CELL_BYTES 16
#define SLOT_CELLS(value_bytes) (((value_bytes) + 7) / 8)
#define FIRST_SLOT_OFFSET 256

/* Shared memory starts with these. The work places the rest. */
#define NEWS_OFFSET 0 /* a word from thread 0 */
#define INBOX_BARRIER_OFFSET 8
#define STACK_OFFSET 128 /* the totals of a reduction's finished subtrees */

typedef enum parallel_stage {
    STAGE_ALL,     /* the only kernel; a scan's groups take tickets for their tiles */
    STAGE_CLUSTER, /* the only kernel, whose groups are one cluster */
    STAGE_TOTALS,  /* each group leaves the total of its elements in a slot */
    STAGE_ATOMIC,  /* or combines it into the outputs */
    STAGE_LEVEL,   /* a scan's slots of one level become the totals of their spans */
    STAGE_FINISH,  /* the slots are ready */
} parallel_stage;

typedef struct parallel_work {
    uint64_t workspace;
    int64_t chunk_elements; /* a group's share: one tile, or in a reduction 2^n tiles */
    uint32_t chunks;
    uint32_t tile_leaves; /* in a reduction, a power of two */
    uint32_t stage;
    uint32_t digit_bits;         /* of a scan's tile numbers */
    uint32_t level;              /* for STAGE_LEVEL */
    uint32_t inbox_offset;       /* in shared memory: a tree of other groups' totals */
    uint32_t tree_offset;        /* the tile's tree */
    uint32_t packs_offset;       /* the tile's elements, in a built-in scan; otherwise 0 */
    uint32_t prefetching_groups; /* the first so many fetch a tile to L2 while they wait */
} parallel_work;

/* The columns of catalogue.def. */
#define FAMILY_sum 1
#define FAMILY_any 2
#define FAMILY_indexed 3
#define KIND_integer 1
#define KIND_float 2
#define KIND_bfloat 3

/* What is left once max is min, and `or` is `and`, of flipped elements. */
typedef enum plain_operator {
    PLAIN_SUM,
    PLAIN_PRODUCT,
    PLAIN_MIN,
    PLAIN_AND,
    PLAIN_XOR,
} plain_operator;

typedef struct plain_parameters {
    parallel_work work;
    int64_t count;
    uint64_t input;
    uint64_t output;
    uint64_t initial; /* 0 for none */
    uint64_t flip;    /* the bits that each element has inverted while it is combined */
    uint32_t op;
    uint32_t exclusive;
} plain_parameters;

#endif
