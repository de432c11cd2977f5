/*
 * A row of the CPU catalogue: everything that depends on the instruction set or the type.
 *
 * Vectors always run along a row of the product. For the other axis, callers swap the operands.
 */
#ifndef BRIM_GEMM_CPU_KERNEL_H
#define BRIM_GEMM_CPU_KERNEL_H

#include "base/settings.h"
#include "gemm/backend.h"

/* A matrix with strides in bytes, so that all but the kernels are the same for every type. */
typedef struct cpu_matrix {
    char *data; /* NULL if there is none to read; the strides are then zero */
    int64_t row_bytes;
    int64_t column_bytes;
} cpu_matrix;

static inline cpu_matrix cpu_matrix_at(cpu_matrix matrix, int64_t row, int64_t column) {
    if (matrix.data)
        matrix.data += row * matrix.row_bytes + column * matrix.column_bytes;
    return matrix;
}

/* Where sums go: d = activation(alpha * sum + beta * c + bias). */
typedef struct cpu_output {
    cpu_matrix d;
    cpu_matrix c;
    cpu_matrix bias;
    double alpha;
    double beta;
    brim_activation activation;
} cpu_output;

static inline cpu_output cpu_output_at(const cpu_output *output, int64_t row, int64_t column) {
    cpu_output moved = *output;
    moved.d = cpu_matrix_at(output->d, row, column);
    moved.c = cpu_matrix_at(output->c, row, column);
    moved.bias = cpu_matrix_at(output->bias, row, column);
    return moved;
}

/* One call of a microkernel: sums = a * b + earlier, for one register tile. */
typedef struct cpu_micro_tile {
    cpu_matrix a;
    const char *b; /* a panel from pack_b */
    int64_t depth;
    const char *earlier; /* laid out as `sums`, which it may be; NULL for none */
    char *sums;          /* rows of tile_n elements, aligned to a vector */
    /* Cache lines to fetch between the multiplications, as many as there is time for. */
    uintptr_t fetch_base;
    const int64_t *fetch_offsets;
    int64_t fetch_count;
} cpu_micro_tile;

/* Each sum is one chain in the order of K, whatever its place and the size of its tile. */
typedef void (*cpu_microkernel)(const cpu_micro_tile *tile);

enum {
    CPU_MAX_TILE_ROWS = 8,
    CPU_MAX_TILE_VECTORS = 3,
};

typedef struct cpu_kernel {
    gemm_kernel row; /* tile_m x tile_n is the register tile, and tile_k the depth of a block */
    cpu_isa isa;
    bool fused; /* a multiply-add rounds once. Kernels that agree in this give the same bits. */
    int32_t element_bytes;
    int32_t lanes;       /* the elements of a vector */
    double step_seconds; /* for one multiply-add of vectors, in a full register tile */

    /* By rows and vectors, each less one, up to the register tile. */
    cpu_microkernel multiply[CPU_MAX_TILE_ROWS][CPU_MAX_TILE_VECTORS];

    /* Copies A into panels of tile_m rows, each column by column. */
    void (*pack_a)(cpu_matrix a, int64_t rows, int64_t depth, char *packed);

    /* Copies B into panels of tile_n columns, each row by row. The last is only as wide as the
     * vectors that it needs, and is padded with zeros. */
    void (*pack_b)(cpu_matrix b, int64_t depth, int64_t columns, char *packed);

    /* The epilogue. The elements of a row of `sums` are adjacent. */
    void (*store)(cpu_matrix sums, int64_t rows, int64_t columns, const cpu_output *output);

    /* sums += part */
    void (*add)(char *sums, const char *part, int64_t count);
} cpu_kernel;

static inline const cpu_kernel *cpu_kernel_of(const gemm_candidate *candidate) {
    return (const cpu_kernel *)candidate->kernel;
}

extern const cpu_kernel brim_cpu_avx512_fp32, brim_cpu_avx512_fp64;
extern const cpu_kernel brim_cpu_avx2_fp32, brim_cpu_avx2_fp64;
extern const cpu_kernel brim_cpu_portable_fp32, brim_cpu_portable_fp64;

#endif
