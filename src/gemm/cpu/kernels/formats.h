/* Between the elements of a format in memory, and vectors of words. */
#ifndef BRIM_GEMM_CPU_KERNELS_FORMATS_H
#define BRIM_GEMM_CPU_KERNELS_FORMATS_H

#include "gemm/cpu/kernels/access.h"

#if REAL_BITS == 32
#include "gemm/cpu/kernels/halves.h"
#endif

KERNEL_INLINE int64_t element_bytes(cpu_format format) {
    return format == CPU_PLAIN ? REAL_BYTES : format == CPU_COMPLEX ? 2 * REAL_BYTES : 2;
}

/* The lanes that one element fills. */
KERNEL_INLINE int64_t parts_of(cpu_format format) {
    return format == CPU_COMPLEX ? 2 : 1;
}

/* Fills `count` lanes with the values of evenly spaced elements, and the others with zero. */
KERNEL_INLINE vector load_values(cpu_format format, const char *from, int64_t stride_bytes,
                                 int count) {
#if REAL_BITS == 32
    if (format >= CPU_BF16)
        return widen(format, load_halves(from, stride_bytes, count));
#endif
    if (format == CPU_PLAIN)
        return load_lanes(from, stride_bytes, count);
    if (stride_bytes == element_bytes(format))
        return load_lanes(from, REAL_BYTES, count);
    real lanes[LANES] = {0};
    for (int lane = 0; lane < count; lane += 2)
        memcpy(&lanes[lane], from + lane / 2 * stride_bytes, sizeof(real[2]));
    return load_vector((const char *)lanes);
}

KERNEL_INLINE void store_values(cpu_format format, char *to, int64_t stride_bytes, vector x,
                                int count) {
#if REAL_BITS == 32
    if (format >= CPU_BF16) {
        store_halves(to, stride_bytes, narrow(format, x), count);
        return;
    }
#endif
    if (format == CPU_PLAIN || stride_bytes == element_bytes(format)) {
        store_lanes(to, format == CPU_PLAIN ? stride_bytes : REAL_BYTES, x, count);
        return;
    }
    real lanes[LANES];
    store_vector((char *)lanes, x);
    for (int lane = 0; lane < count; lane += 2)
        memcpy(to + lane / 2 * stride_bytes, &lanes[lane], sizeof(real[2]));
}

/* Words of one line along K, from word `step` on. The line has `depth` elements. */
KERNEL_INLINE vector load_along_k(cpu_format format, const char *line, int64_t stride_bytes,
                                  int64_t depth, int64_t step) {
    const int count = lanes_for(cpu_steps(format, depth) - step);
#if REAL_BITS == 32
    if (format == CPU_BF16_PAIRS) {
        const char *from = line + 2 * step * stride_bytes;
        if (stride_bytes == 2 && 2 * (step + LANES) <= depth)
            return load_vector(from);
        const int seconds = lanes_for(depth / 2 - step);
        return (vector)(load_halves(from, 2 * stride_bytes, count) |
                        load_halves(from + (seconds ? stride_bytes : 0), 2 * stride_bytes, seconds)
                            << 16);
    }
#endif
    return load_values(format, line + step / parts_of(format) * stride_bytes, stride_bytes, count);
}

/* Word `step` of several lines along K, which are the columns of `from`. Not for a complex one. */
KERNEL_INLINE vector load_across_k(cpu_format format, cpu_matrix from, int64_t depth, int64_t step,
                                   int count) {
#if REAL_BITS == 32
    if (format == CPU_BF16_PAIRS) {
        const char *first = from.data + 2 * step * from.row_bytes;
        words pairs = load_halves(first, from.column_bytes, count);
        if (2 * step + 1 < depth)
            pairs |= load_halves(first + from.row_bytes, from.column_bytes, count) << 16;
        return (vector)pairs;
    }
#endif
    (void)depth;
    return load_values(format, from.data + step * from.row_bytes, from.column_bytes, count);
}

#endif
