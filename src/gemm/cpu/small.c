/*
 * These run on the caller's thread and stack, with no plan, lock or allocation. Only what is
 * plainly valid is taken; all else goes the usual way, which also gives the errors.
 */
#include "gemm/cpu/small.h"

#include "base/log.h"
#include "gemm/cpu/catalogue.h"
#include "runtime/cpu/machine.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdatomic.h>

enum {
    /* In multiply-adds times the bytes of a word: a few microseconds. More gain from threads. */
    MAX_WORK = 1 << 21,
    MAX_SIZE = 1 << 10,
    MAX_STEPS = 128,
    PANEL_BYTES = MAX_STEPS * 3 * CPU_LINE_BYTES,
    MAX_FETCHED_BYTES = 4096,
    REDUCTION_COST = 5, /* of a dot product, in vector operations */
    TYPE_COUNT = BRIM_TYPE_COMPLEX_FP64 + 1,
};

/* Bounds strides, so that nothing here overflows. */
static const uint64_t max_stride = UINT64_C(1) << 40;

/* The problem with D's adjacent elements along its rows. */
typedef struct small_product {
    int64_t rows;
    int64_t columns;
    int64_t depth;
    cpu_matrix a;
    cpu_matrix b;
    cpu_conjugation conjugate;
    cpu_output output;
} small_product;

static const cpu_kernel *kernel_for(const brim_device *device, brim_type type, bool dot) {
    static _Atomic(const cpu_kernel *) known[TYPE_COUNT][2]; /* there is only one CPU device */
    const cpu_kernel *kernel = atomic_load_explicit(&known[type][dot], memory_order_relaxed);
    if (!kernel) {
        kernel = brim_cpu_best_kernel(cpu_machine_of(device)->isa, type, dot);
        atomic_store_explicit(&known[type][dot], kernel, memory_order_relaxed);
    }
    return kernel;
}

static inline bool forces_a_plan(const settings *given) {
    return given->schedule | given->launch | given->tile[0] | given->workers |
           given->grid_multiplier;
}

static inline bool is_plain(const brim_gemm_problem *p, const brim_gemm_operands *operands) {
    const brim_type type = p->a.type;
    return type >= BRIM_TYPE_FP32 && (int)type < TYPE_COUNT && p->b.type == type &&
           p->d.type == type && (p->c.type == type || gemm_is_left_zero(&p->c)) &&
           gemm_is_left_zero(&p->bias) && !operands->bias.handle &&
           !(p->activation | p->invariant_axis) && p->batch_count <= 1 &&
           p->batch_count >= (p->d.batch_stride != 0) && gemm_multiplies(operands) &&
           (operands->workspace_bytes == 0 ||
            (operands->workspace_bytes > 0 && operands->workspace.handle &&
             (uintptr_t)buffer_address(operands->workspace) % BRIM_WORKSPACE_ALIGNMENT == 0));
}

/* False for a null or misaligned address, and for a stride that is negative or huge. */
static inline bool read_matrix(const cpu_kernel *kernel, const brim_matrix_layout *layout,
                               brim_buffer buffer, bool transposed, cpu_matrix *matrix) {
    char *data = buffer_address(buffer);
    if (!data || (uintptr_t)data & (uintptr_t)(kernel->word_bytes - 1) ||
        ((uint64_t)layout->row_stride | (uint64_t)layout->column_stride) >= max_stride)
        return false;
    *matrix = (cpu_matrix){data, layout->row_stride * kernel->input_bytes,
                           layout->column_stride * kernel->input_bytes};
    *matrix = transposed ? cpu_transposed(*matrix) : *matrix;
    return true;
}

static inline int64_t span_bytes(cpu_matrix x, int64_t rows, int64_t columns, int64_t bytes) {
    return (rows - 1) * x.row_bytes + (columns - 1) * x.column_bytes + bytes;
}

static footprint footprint_of(cpu_matrix x, int64_t rows, int64_t columns, int64_t bytes) {
    return (footprint){
        .span_bytes = span_bytes(x, rows, columns, bytes),
        .element_bytes = bytes,
        .stride_bytes = {rows > 1 ? x.row_bytes : 0, columns > 1 ? x.column_bytes : 0},
        .last_index = {rows - 1, columns - 1}};
}

/* Blocks of one array, as LAPACK multiplies, have spans that overlap and need the exact test. */
static inline bool overlaps_d(const small_product *p, cpu_matrix x, int64_t rows, int64_t columns,
                              int64_t bytes) {
    const cpu_matrix d = p->output.d;
    const uint64_t distance = (uintptr_t)x.data - (uintptr_t)d.data;
    if (distance >= (uint64_t)span_bytes(d, p->rows, p->columns, bytes) &&
        -distance >= (uint64_t)span_bytes(x, rows, columns, bytes))
        return false;
    const footprint of_d = footprint_of(d, p->rows, p->columns, bytes);
    const footprint of_x = footprint_of(x, rows, columns, bytes);
    return brim_footprints_interfere(&of_d, &of_x, (int64_t)distance);
}

static inline bool read_product(const cpu_kernel *kernel, const brim_gemm_problem *problem,
                                const brim_gemm_operands *o, small_product *p) {
    const bool swapped =
        problem->d.column_stride != 1 || (problem->n == 1 && problem->d.row_stride == 1);
    const int64_t bytes = kernel->input_bytes;
    cpu_output *output = &p->output;
    p->rows = swapped ? problem->n : problem->m;
    p->columns = swapped ? problem->m : problem->n;
    p->depth = problem->k;
    p->conjugate = (cpu_conjugation){swapped ? problem->conjugate_b : problem->conjugate_a,
                                     swapped ? problem->conjugate_a : problem->conjugate_b};
    *output =
        (cpu_output){.alpha = {o->alpha, o->alpha_imaginary}, .beta = {o->beta, o->beta_imaginary}};
    const bool has_imaginary = o->alpha_imaginary != 0 || o->beta_imaginary != 0;
    if ((has_imaginary && kernel->format != CPU_COMPLEX) ||
        !read_matrix(kernel, &problem->a, o->a, swapped, swapped ? &p->b : &p->a) ||
        !read_matrix(kernel, &problem->b, o->b, swapped, swapped ? &p->a : &p->b) ||
        !read_matrix(kernel, &problem->d, o->d, swapped, &output->d) ||
        output->d.column_bytes != bytes ||
        (p->rows > 1 && output->d.row_bytes < p->columns * bytes))
        return false;
    if (gemm_reads_c(o)) {
        if (!read_matrix(kernel, problem->c.type ? &problem->c : &problem->d, o->c, swapped,
                         &output->c))
            return false;
        const bool is_d = output->c.data == output->d.data && output->c.column_bytes == bytes &&
                          output->c.row_bytes == output->d.row_bytes;
        if (!is_d && overlaps_d(p, output->c, p->rows, p->columns, bytes))
            return false;
    }
    return !overlaps_d(p, p->a, p->rows, p->depth, bytes) &&
           !overlaps_d(p, p->b, p->depth, p->columns, bytes);
}

/* Counts vector operations. Outer products have to transpose B, and dot products to reduce. */
static inline bool prefers_dots(const cpu_kernel *kernel, const small_product *p) {
    if (kernel->format != CPU_PLAIN || p->a.column_bytes != kernel->input_bytes ||
        p->b.row_bytes != kernel->input_bytes)
        return false;
    const int64_t along_k = cpu_width(kernel, p->depth);
    return p->rows * p->columns * (along_k + REDUCTION_COST) <
           cpu_width(kernel, p->columns) *
               (p->rows * p->depth + along_k * kernel->lanes * kernel->column_bits);
}

/* With no other work to hide behind, misses are best all started at once. */
static inline void fetch_whole(cpu_matrix x, int64_t rows, int64_t columns, int64_t bytes) {
    const int64_t span = span_bytes(x, rows, columns, bytes);
    if (span > 2 * rows * columns * bytes)
        return;
    for (int64_t at = 0; at < partition_min(span, MAX_FETCHED_BYTES); at += CPU_LINE_BYTES)
        __builtin_prefetch(x.data + at);
}

static inline void multiply_rows(const cpu_kernel *kernel, const small_product *p,
                                 cpu_micro_tile *micro, int64_t column, int64_t columns) {
    alignas(CPU_LINE_BYTES) char sums[CPU_MAX_TILE_BYTES];
    alignas(CPU_LINE_BYTES) char packed_a[MAX_STEPS * CPU_MAX_TILE_ROWS * sizeof(double)];
    const bool stores_itself = cpu_stores_itself(kernel, &p->output);
    const bool reads_a = cpu_reads_a(kernel, p->a.column_bytes);
    const int64_t tile_m = kernel->row.tile_m;
    const int64_t width = cpu_width(kernel, columns);
    for (int64_t row = 0, rows = 0; row < p->rows; row += rows) {
        /* The last two tiles share their rows, as one with few sums is slow. */
        const int64_t left = p->rows - row;
        rows = left <= tile_m ? left : left < 2 * tile_m ? left / 2 : tile_m;
        micro->a = cpu_matrix_at(p->a, row, 0);
        if (!reads_a)
            micro->a = kernel->pack_a(micro->a, rows, p->depth, packed_a);
        else if (kernel->format == CPU_COMPLEX)
            micro->a.column_bytes = kernel->word_bytes;
        const cpu_microkernel multiply = (*kernel->multiply)[rows - 1][width - 1];
        if (stores_itself) {
            cpu_aim_at_output(kernel, micro, &p->output, row, column, columns);
            multiply(micro);
        } else {
            const cpu_matrix final = cpu_aim_at_sums(kernel, micro, sums, width);
            const cpu_output output = cpu_output_at(&p->output, row, column);
            multiply(micro);
            kernel->store(final, rows, columns, &output);
        }
    }
}

static inline void multiply_small(const cpu_kernel *kernel, const small_product *p) {
    alignas(CPU_LINE_BYTES) char panel[PANEL_BYTES];
    const bool reads_b = cpu_reads_b(kernel, p->b.row_bytes, p->b.column_bytes);
    const int64_t tile_n = kernel->row.tile_n;
    cpu_micro_tile micro;
    micro.steps = cpu_steps(kernel->format, p->depth);
    micro.earlier = NULL;
    micro.fetch.steps_per_round = 0;
    micro.fetch.next = 0;
    for (int64_t column = 0, columns = 0; column < p->columns; column += columns) {
        const int64_t left = p->columns - column;
        columns = left <= tile_n       ? left
                  : left >= 2 * tile_n ? tile_n
                                       : (cpu_width(kernel, left) + 1) / 2 << kernel->column_bits;
        const cpu_matrix b = cpu_matrix_at(p->b, 0, column);
        if (reads_b) {
            micro.b = b.data;
            micro.b_stride_bytes = kernel->dot ? b.column_bytes : b.row_bytes;
            micro.b_lanes = cpu_last_lanes(kernel, columns);
        } else {
            kernel->pack_b(b, p->depth, columns, p->conjugate, panel);
            micro.b = panel;
            micro.b_stride_bytes = cpu_width(kernel, columns) * kernel->lanes * kernel->word_bytes;
            micro.b_lanes = kernel->lanes;
        }
        multiply_rows(kernel, p, &micro, column, columns);
    }
}

bool brim_cpu_gemm_run_small(const brim_device *device, const brim_gemm_problem *problem,
                             const brim_gemm_operands *operands) {
    const settings *given = cpu_machine_of(device)->settings;
    if ((((uint64_t)problem->m - 1) | ((uint64_t)problem->n - 1) | ((uint64_t)problem->k - 1)) >=
            MAX_SIZE ||
        forces_a_plan(given) || !is_plain(problem, operands))
        return false;
    const cpu_kernel *kernel = kernel_for(device, problem->a.type, false);
    const int64_t steps = cpu_steps(kernel->format, problem->k);
    small_product p;
    if (steps > MAX_STEPS || problem->m * problem->n * steps * kernel->sum_bytes > MAX_WORK ||
        !read_product(kernel, problem, operands, &p))
        return false;
    fetch_whole(p.b, p.depth, p.columns, kernel->input_bytes);
    fetch_whole(p.a, p.rows, p.depth, kernel->input_bytes);
    fetch_whole(p.output.d, p.rows, p.columns, kernel->input_bytes);
    if (prefers_dots(kernel, &p))
        kernel = kernel_for(device, problem->a.type, true);
    if (given->log)
        brim_log("gemm with no plan: device=cpu m=%" PRId64 " n=%" PRId64 " k=%" PRId64
                 " in=%s kernel=%s",
                 problem->m, problem->n, problem->k, brim_type_name(problem->a.type),
                 kernel->row.name);
    multiply_small(kernel, &p);
    return true;
}
