/*
 * A row of the CPU catalogue: everything that depends on the instruction set or the type.
 *
 * Vectors run along a row of the product, or in a dot kernel along K. For the other axis, callers
 * swap the operands.
 */
#ifndef BRIM_GEMM_CPU_KERNEL_H
#define BRIM_GEMM_CPU_KERNEL_H

#include "base/settings.h"
#include "gemm/backend.h"
#include "gemm/cpu/fetch.h"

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

static inline cpu_matrix cpu_transposed(cpu_matrix matrix) {
    return (cpu_matrix){matrix.data, matrix.column_bytes, matrix.row_bytes};
}

/* Where sums go: d = activation(alpha * sum + beta * c + bias). */
typedef struct cpu_output {
    cpu_matrix d;
    cpu_matrix c;
    cpu_matrix bias;
    double alpha[2]; /* the real part and the imaginary */
    double beta[2];
    brim_activation activation;
    bool narrow;      /* C and D have the inputs' 16 bits, rather than the sums' type */
    bool narrow_bias; /* likewise */
} cpu_output;

static inline cpu_output cpu_output_at(const cpu_output *output, int64_t row, int64_t column) {
    cpu_output moved = *output;
    moved.d = cpu_matrix_at(output->d, row, column);
    moved.c = cpu_matrix_at(output->c, row, column);
    moved.bias = cpu_matrix_at(output->bias, row, column);
    return moved;
}

/*
 * How inputs become the real numbers, or words, that microkernels multiply. A complex product is a
 * real one of twice the depth and width: packing makes each row of B two, itself and i times it.
 */
typedef enum cpu_format {
    CPU_PLAIN,
    CPU_COMPLEX,
    CPU_BF16,       /* widened to fp32 */
    CPU_FP16,       /* likewise */
    CPU_BF16_PAIRS, /* two along K in each word */
} cpu_format;

/* The words that this many elements along K make. */
static inline int64_t cpu_steps(cpu_format format, int64_t depth) {
    return format == CPU_COMPLEX ? 2 * depth : format == CPU_BF16_PAIRS ? (depth + 1) >> 1 : depth;
}

typedef struct cpu_conjugation {
    bool a;
    bool b;
} cpu_conjugation;

/*
 * One call of a microkernel, on one register tile: d = alpha * (a * b + earlier) + beta * c. All is
 * in words, and those of a row of B, C and D are adjacent. In a dot kernel, those of a row of A and
 * a column of B are instead; and it only adds `earlier`, and writes rows with no gap between them.
 * A dot kernel may start from `carried`, a vector for each sum; with no `d`, it leaves them there.
 */
typedef struct cpu_micro_tile {
    cpu_matrix a;
    const char *b;
    int64_t b_stride_bytes;
    int64_t steps;
    int32_t b_lanes;     /* that exist in the last vector of a row */
    int32_t d_lanes;     /* the same for C and D */
    const char *earlier; /* whole vectors with no gaps, which may be `d`; NULL for none */
    char *carried;       /* NULL for none */
    char *d;
    int64_t d_row_bytes;
    const char *c; /* NULL for none */
    int64_t c_row_bytes;
    double alpha;
    double beta;
    cpu_fetch fetch;
} cpu_micro_tile;

/* But in a dot kernel, each sum is one chain in the order of K, whatever its place and its tile. */
typedef void (*cpu_microkernel)(cpu_micro_tile *tile);

enum {
    CPU_MAX_TILE_ROWS = 8,
    CPU_MAX_TILE_WIDTH = 6,
    CPU_MAX_TILE_BYTES = 24 * CPU_LINE_BYTES,
};

/* By rows and width, each less one. A width counts vectors, or in a dot kernel columns. */
typedef cpu_microkernel cpu_microkernels[CPU_MAX_TILE_ROWS][CPU_MAX_TILE_WIDTH];

typedef struct cpu_kernel {
    gemm_kernel row; /* tile_m x tile_n is the register tile, and tile_k the depth of a slice */
    cpu_isa isa;
    cpu_format format;
    bool dot;
    bool fused;          /* a multiply-add rounds once */
    int32_t input_bytes; /* of an element of A or B */
    int32_t sum_bytes;   /* of an element's sum */
    int32_t word_bytes;
    int32_t lanes;       /* the words in a vector */
    int32_t column_bits; /* a unit of width is 1 << column_bits columns */
    double step_seconds; /* for one multiply-add of vectors, in a full register tile */

    const cpu_microkernels *multiply;

    /* Copies A, and says how its first register tile lies. That of any other starts at
     * row * steps words. */
    cpu_matrix (*pack_a)(cpu_matrix a, int64_t rows, int64_t depth, char *packed);

    /* Copies B into panels of tile_n columns, each row by row. The last is only as wide as the
     * vectors that it needs, and is padded with zeros. A dot kernel copies column by column. */
    void (*pack_b)(cpu_matrix b, int64_t depth, int64_t columns, cpu_conjugation conjugate,
                   char *packed);

    /* The whole epilogue. The elements of a row of `sums` are adjacent. */
    void (*store)(cpu_matrix sums, int64_t rows, int64_t columns, const cpu_output *output);

    /* sums += part */
    void (*add)(char *sums, const char *part, int64_t bytes);
} cpu_kernel;

static inline const cpu_kernel *cpu_kernel_of(const gemm_candidate *candidate) {
    return (const cpu_kernel *)candidate->kernel;
}

static inline int64_t cpu_width(const cpu_kernel *kernel, int64_t columns) {
    return ((columns - 1) >> kernel->column_bits) + 1;
}

static inline int64_t cpu_vector_bytes(const cpu_kernel *kernel) {
    return (int64_t)kernel->lanes * kernel->word_bytes;
}

/* Whether the microkernels can read an operand where it lies. */
static inline bool cpu_reads_a(const cpu_kernel *kernel, int64_t column_bytes) {
    return (kernel->format == CPU_PLAIN && !kernel->dot) ||
           (kernel->format <= CPU_COMPLEX && column_bytes == kernel->input_bytes);
}

/* From one word to the next along K, in an A that they read. */
static inline int64_t cpu_step_bytes(const cpu_kernel *kernel, int64_t column_bytes) {
    return kernel->format == CPU_COMPLEX ? kernel->word_bytes : column_bytes;
}

static inline bool cpu_reads_b(const cpu_kernel *kernel, int64_t row_bytes, int64_t column_bytes) {
    return kernel->format == CPU_PLAIN &&
           (kernel->dot ? row_bytes : column_bytes) == kernel->input_bytes;
}

/* Whether the microkernels can do this epilogue themselves. */
static inline bool cpu_stores_itself(const cpu_kernel *kernel, const cpu_output *output) {
    return !kernel->dot && !output->narrow && !output->bias.data && !output->activation &&
           output->alpha[1] == 0 && output->beta[1] == 0 &&
           output->d.column_bytes == kernel->sum_bytes &&
           (!output->c.data || output->c.column_bytes == kernel->sum_bytes);
}

/* Has a call write bare sums to `sums`, laid out as `earlier` is, and gives them as a matrix. */
static inline cpu_matrix cpu_aim_at_sums(const cpu_kernel *kernel, cpu_micro_tile *tile, char *sums,
                                         int64_t width) {
    tile->d = sums;
    tile->d_row_bytes = width * (kernel->dot ? 1 : kernel->lanes) * kernel->word_bytes;
    tile->d_lanes = kernel->lanes;
    tile->c = NULL;
    tile->alpha = 1;
    return (cpu_matrix){sums, tile->d_row_bytes, kernel->sum_bytes};
}

static inline int32_t cpu_last_lanes(const cpu_kernel *kernel, int64_t columns) {
    const int64_t last = ((columns - 1) & ((1 << kernel->column_bits) - 1)) + 1;
    return (int32_t)(kernel->format == CPU_COMPLEX ? 2 * last : last);
}

/* Has a call read B where it lies. */
static inline void cpu_aim_at_b(const cpu_kernel *kernel, cpu_micro_tile *tile, cpu_matrix b,
                                int64_t columns) {
    tile->b = b.data;
    tile->b_stride_bytes = kernel->dot ? b.column_bytes : b.row_bytes;
    tile->b_lanes = cpu_last_lanes(kernel, columns);
}

/* Has a call, whose steps are set, read a panel from pack_b. */
static inline void cpu_aim_at_panel(const cpu_kernel *kernel, cpu_micro_tile *tile,
                                    const char *panel, int64_t width) {
    tile->b = panel;
    tile->b_stride_bytes = (kernel->dot ? tile->steps : width * kernel->lanes) * kernel->word_bytes;
    tile->b_lanes = kernel->lanes;
}

/* Has a call do an epilogue that it can, on the register tile at this place. */
static inline void cpu_aim_at_output(const cpu_kernel *kernel, cpu_micro_tile *tile,
                                     const cpu_output *output, int64_t row, int64_t column,
                                     int64_t columns) {
    tile->d = cpu_matrix_at(output->d, row, column).data;
    tile->d_row_bytes = output->d.row_bytes;
    tile->d_lanes = cpu_last_lanes(kernel, columns);
    tile->c = cpu_matrix_at(output->c, row, column).data;
    tile->c_row_bytes = output->c.row_bytes;
    tile->alpha = output->alpha[0];
    tile->beta = output->beta[0];
}

#endif
