/* The bytes that a strided operand touches, and whether two operands touch the same ones. */
#ifndef BRIM_GEMM_FOOTPRINT_H
#define BRIM_GEMM_FOOTPRINT_H

#include <brim/gemm.h>
#include <stdbool.h>

enum {
    FOOTPRINT_AXES = 3
};

/* Spans stay below this, so that the sum of two fits 64 bits. */
#define FOOTPRINT_SPAN_LIMIT_BYTES (INT64_C(1) << 62)

typedef struct footprint {
    int64_t lowest_bytes; /* the first byte, from the operand's address; never positive */
    int64_t span_bytes;   /* from the first byte to past the last; 0 if there is no element */
    int64_t element_bytes;
    int64_t stride_bytes[FOOTPRINT_AXES]; /* magnitudes; 0 for an axis of size 1 */
    int64_t last_index[FOOTPRINT_AXES];
} footprint;

/* False if the span reaches the limit. */
bool brim_footprint_of_matrix(const brim_matrix_layout *layout, int64_t rows, int64_t columns,
                              int64_t batch_count, footprint *result);

footprint brim_footprint_of_bytes(int64_t bytes);

/*
 * The general question is a knapsack problem, so these give up after a bounded search. True is
 * always certain; so is false for blocks and interleavings of ordinary arrays.
 */
bool brim_footprint_overlaps_itself(const footprint *shape);
bool brim_footprints_interfere(const footprint *first, const footprint *second,
                               int64_t distance_bytes);

/* Operands whose spans are apart cost two comparisons. */
static inline bool footprints_overlap(const footprint *first, const void *first_address,
                                      const footprint *second, const void *second_address) {
    const uint64_t from = (uintptr_t)first_address + (uint64_t)first->lowest_bytes;
    const uint64_t to = (uintptr_t)second_address + (uint64_t)second->lowest_bytes;
    if (to - from >= (uint64_t)first->span_bytes && from - to >= (uint64_t)second->span_bytes)
        return false;
    return brim_footprints_interfere(first, second, (int64_t)(to - from));
}

#endif
