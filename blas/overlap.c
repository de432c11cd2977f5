#include "overlap.h"

/* Columns in memory. */
typedef struct extent {
    uintptr_t address;
    uint64_t column_bytes;
    uint64_t stride_bytes;
    uint64_t columns;
} extent;

static extent extent_of(brim_type type, blas_input matrix, int64_t rows, int64_t columns) {
    const uint64_t bytes = (uint64_t)brim_type_bytes(type);
    const extent result = {
        (uintptr_t)matrix.data, (uint64_t)(is_transposed(matrix) ? columns : rows) * bytes,
        (uint64_t)matrix.ld * bytes, (uint64_t)(is_transposed(matrix) ? rows : columns)};
    /* A lone column may state any stride, even one that overflows. */
    return result.columns > 1
               ? result
               : (extent){result.address, result.column_bytes, result.column_bytes, 1};
}

static bool overlap_in_order(extent low, extent high) {
    const uint64_t span = (low.columns - 1) * low.stride_bytes + low.column_bytes;
    /* Blocks of one array keep in step, so if any column meets `low`, the first does. */
    const uint64_t columns = low.stride_bytes == high.stride_bytes ? 1 : high.columns;
    uint64_t offset = high.address - low.address;
    for (uint64_t column = 0; column < columns && offset < span; column++) {
        const uint64_t within = offset % low.stride_bytes;
        if (within < low.column_bytes || within + high.column_bytes > low.stride_bytes)
            return true;
        offset += high.stride_bytes;
    }
    return false;
}

static bool overlap(extent x, extent y) {
    return x.address <= y.address ? overlap_in_order(x, y) : overlap_in_order(y, x);
}

bool brim_blas_c_overlaps_input(const blas_call *call) {
    const blas_input output = {call->c, call->ldc, BLAS_NO_TRANSPOSE};
    const extent c = extent_of(call->type, output, call->m, call->n);
    return overlap(c, extent_of(call->type, call->a, call->m, call->k)) ||
           overlap(c, extent_of(call->type, call->b, call->k, call->n));
}
