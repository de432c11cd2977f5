/*
 * These run on the caller's thread and stack, with no plan, lock or allocation. Only what is
 * plainly valid is taken; all else goes the usual way, which also gives the errors.
 * tests/unit/test_cpu_small.c holds the checks here to those of problem.c and run.c.
 */
#include "gemm/cpu/small.h"

#include "base/log.h"
#include "gemm/cpu/catalogue.h"
#include "runtime/cpu/machine.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdatomic.h>

#define SMALL_INLINE static inline __attribute__((always_inline))

enum {
    /* In multiply-adds times the bytes of a word: a few microseconds. More gain from threads. */
    MAX_WORK = 1 << 20,
    MAX_SIZE = 1 << 10,
    MAX_PACKED_STEPS = 128,
    PANEL_BYTES = MAX_PACKED_STEPS * 3 * CPU_LINE_BYTES,
    REDUCTION_COST = 5, /* of a dot product, in vector operations */
    MAX_FETCHED_BYTES = 16 << 10,
    RECENT_BITS = 7,
    TYPE_COUNT = BRIM_TYPE_COMPLEX_FP64 + 1,
};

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

SMALL_INLINE bool forces_a_plan(const settings *given) {
    return given->schedule | given->launch | given->tile[0] | given->workers |
           given->grid_multiplier;
}

SMALL_INLINE bool is_plain(const brim_gemm_problem *p, const brim_gemm_operands *operands) {
    const brim_type type = p->a.type;
    return type >= BRIM_TYPE_FP32 && (int)type < TYPE_COUNT && p->b.type == type &&
           p->d.type == type && (p->c.type == type || gemm_is_left_zero(&p->c)) &&
           gemm_is_left_zero(&p->bias) && !operands->bias.handle &&
           !(p->activation | p->invariant_axis | p->batch_mode) &&
           gemm_takes_precision(type, p->precision) && gemm_is_left_zero(&p->scale_a) &&
           gemm_is_left_zero(&p->scale_b) && !operands->scale_a.handle &&
           !operands->scale_b.handle && !gemm_has_device_scalars(operands) && p->batch_count <= 1 &&
           p->batch_count >= (p->d.batch_stride != 0) && gemm_multiplies(operands) &&
           (operands->workspace_bytes == 0 ||
            (operands->workspace_bytes > 0 && operands->workspace.handle &&
             (uintptr_t)buffer_address(operands->workspace) % BRIM_WORKSPACE_ALIGNMENT == 0));
}

/* Neither negative, nor so large that anything here could overflow. */
SMALL_INLINE bool has_plain_strides(const brim_matrix_layout *layout) {
    return ((uint64_t)layout->row_stride | (uint64_t)layout->column_stride) < UINT64_C(1) << 40;
}

/* False for a null or misaligned address, and for strides that are not plain. */
SMALL_INLINE bool read_matrix(const cpu_kernel *kernel, const brim_matrix_layout *layout,
                              brim_buffer buffer, bool transposed, cpu_matrix *matrix) {
    char *data = buffer_address(buffer);
    if (!data || (uintptr_t)data & (uintptr_t)(kernel->word_bytes - 1) ||
        !has_plain_strides(layout))
        return false;
    *matrix = (cpu_matrix){data, layout->row_stride * kernel->input_bytes,
                           layout->column_stride * kernel->input_bytes};
    *matrix = transposed ? cpu_transposed(*matrix) : *matrix;
    return true;
}

SMALL_INLINE int64_t span_bytes(cpu_matrix x, int64_t rows, int64_t columns, int64_t bytes) {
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
__attribute__((noinline)) static bool interferes(const small_product *p, const cpu_matrix *x,
                                                 int64_t rows, int64_t columns) {
    const cpu_matrix d = p->output.d;
    const footprint of_d = footprint_of(d, p->rows, p->columns, d.column_bytes);
    const footprint of_x = footprint_of(*x, rows, columns, d.column_bytes);
    return footprints_overlap(&of_d, d.data, &of_x, x->data);
}

SMALL_INLINE bool overlaps_d(const small_product *p, const cpu_matrix *x, int64_t rows,
                             int64_t columns) {
    const cpu_matrix d = p->output.d;
    const uint64_t distance = (uintptr_t)x->data - (uintptr_t)d.data;
    return (distance < (uint64_t)span_bytes(d, p->rows, p->columns, d.column_bytes) ||
            -distance < (uint64_t)span_bytes(*x, rows, columns, d.column_bytes)) &&
           interferes(p, x, rows, columns);
}

SMALL_INLINE bool read_product(const cpu_kernel *kernel, const brim_gemm_problem *problem,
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
    /* Field by field, as a compiler clears a struct with a string instruction, which is slow. */
    output->c = output->bias = (cpu_matrix){0};
    output->alpha[0] = o->alpha;
    output->alpha[1] = o->alpha_imaginary;
    output->beta[0] = o->beta;
    output->beta[1] = o->beta_imaginary;
    output->activation = BRIM_ACTIVATION_NONE;
    output->narrow = output->narrow_bias = false;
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
        if (!is_d && overlaps_d(p, &output->c, p->rows, p->columns))
            return false;
    } else if (!has_plain_strides(&problem->c)) {
        return false;
    }
    return !overlaps_d(p, &p->a, p->rows, p->depth) && !overlaps_d(p, &p->b, p->depth, p->columns);
}

/* Counts vector operations. Outer products have to transpose B, and dot products to reduce. */
SMALL_INLINE bool prefers_dots(const cpu_kernel *kernel, const small_product *p) {
    if (kernel->format != CPU_PLAIN || p->a.column_bytes != kernel->input_bytes ||
        p->b.row_bytes != kernel->input_bytes)
        return false;
    const int64_t along_k = cpu_width(kernel, p->depth);
    return p->rows * p->columns * (along_k + REDUCTION_COST) <
           cpu_width(kernel, p->columns) *
               (p->rows * p->depth + along_k * kernel->lanes * kernel->column_bits);
}

/*
 * There is no earlier work to hide misses behind, so they are all started at once. That would only
 * slow an operand that is in the cache, as one that this thread has used lately is taken to be.
 */
SMALL_INLINE void fetch_if_new(uint32_t *recent, cpu_matrix x, int64_t rows, int64_t columns,
                               int64_t bytes) {
    const uint32_t tag = (uint32_t)((uintptr_t)x.data / CPU_LINE_BYTES) * 0x9E3779B1U;
    uint32_t *slot = &recent[tag >> (32 - RECENT_BITS)];
    if (*slot == tag)
        return;
    *slot = tag;
    const int64_t span = span_bytes(x, rows, columns, bytes);
    if (span > 2 * rows * columns * bytes)
        return;
    for (int64_t at = 0; at < partition_min(span, MAX_FETCHED_BYTES); at += CPU_LINE_BYTES)
        __builtin_prefetch(x.data + at, 0, 2);
}

SMALL_INLINE void fetch_operands(const small_product *p, int64_t bytes) {
    static _Thread_local uint32_t recent[1 << RECENT_BITS];
    uint32_t *own = recent;
    __asm__("" : "+r"(own)); /* or GCC calls the loader for its address at each use */
    fetch_if_new(own, p->b, p->depth, p->columns, bytes);
    fetch_if_new(own, p->a, p->rows, p->depth, bytes);
    fetch_if_new(own, p->output.d, p->rows, p->columns, bytes);
}

/* The last two register tiles share what is left, as one with few sums is slow. */
SMALL_INLINE int64_t next_piece(int64_t left, int64_t most) {
    return left <= most ? left : left < 2 * most ? (left + 1) >> 1 : most;
}

/* For real types, and a D that the microkernels store. */
SMALL_INLINE void multiply_directly(const cpu_kernel *kernel, const small_product *p,
                                    cpu_micro_tile *micro, int64_t column, int64_t columns) {
    const cpu_microkernels *multiply = kernel->multiply;
    const int64_t width = cpu_width(kernel, columns);
    micro->a = p->a;
    cpu_aim_at_output(kernel, micro, &p->output, 0, column, columns);
    for (int64_t left = p->rows;;) {
        const int64_t rows = next_piece(left, kernel->row.tile_m);
        (*multiply)[rows - 1][width - 1](micro);
        left -= rows;
        if (left == 0)
            return;
        micro->a.data += rows * micro->a.row_bytes;
        micro->d += rows * micro->d_row_bytes;
        if (micro->c)
            micro->c += rows * micro->c_row_bytes;
    }
}

__attribute__((noinline)) static void multiply_with_buffers(const cpu_kernel *kernel,
                                                            const small_product *p,
                                                            cpu_micro_tile micro, int64_t column,
                                                            int64_t columns) {
    alignas(CPU_LINE_BYTES) char sums[CPU_MAX_TILE_BYTES];
    alignas(CPU_LINE_BYTES) char packed_a[MAX_PACKED_STEPS * sizeof(double[CPU_MAX_TILE_ROWS])];
    const int64_t width = cpu_width(kernel, columns);
    const bool stores_itself = cpu_stores_itself(kernel, &p->output);
    const cpu_matrix final = cpu_aim_at_sums(kernel, &micro, sums, width);
    cpu_output output = p->output;
    for (int64_t row = 0, rows = 0; row < p->rows; row += rows) {
        rows = next_piece(p->rows - row, kernel->row.tile_m);
        micro.a = cpu_matrix_at(p->a, row, 0);
        if (!cpu_reads_a(kernel, p->a.column_bytes))
            micro.a = kernel->pack_a(micro.a, rows, p->depth, packed_a);
        else
            micro.a.column_bytes = cpu_step_bytes(kernel, p->a.column_bytes);
        if (stores_itself)
            cpu_aim_at_output(kernel, &micro, &p->output, row, column, columns);
        (*kernel->multiply)[rows - 1][width - 1](&micro);
        if (stores_itself)
            continue;
        output.d = cpu_matrix_at(p->output.d, row, column);
        output.c = cpu_matrix_at(p->output.c, row, column);
        kernel->store(final, rows, columns, &output);
    }
}

SMALL_INLINE void multiply_small(const cpu_kernel *kernel, const small_product *p) {
    alignas(CPU_LINE_BYTES) char panel[PANEL_BYTES];
    const bool reads_b = cpu_reads_b(kernel, p->b.row_bytes, p->b.column_bytes);
    const bool is_direct = kernel->format == CPU_PLAIN && cpu_stores_itself(kernel, &p->output);
    const int64_t most_width = kernel->row.tile_n >> kernel->column_bits;
    cpu_micro_tile micro;
    micro.steps = cpu_steps(kernel->format, p->depth);
    micro.earlier = micro.carried = NULL;
    micro.fetch.moves_per_round = 0;
    micro.fetch.next = 0;
    for (int64_t column = 0, columns = 0; column < p->columns; column += columns) {
        const int64_t left = p->columns - column;
        const int64_t width = next_piece(cpu_width(kernel, left), most_width);
        columns = partition_min(left, width << kernel->column_bits);
        const cpu_matrix b = cpu_matrix_at(p->b, 0, column);
        if (reads_b) {
            cpu_aim_at_b(kernel, &micro, b, columns);
        } else {
            kernel->pack_b(b, p->depth, columns, p->conjugate, panel);
            cpu_aim_at_panel(kernel, &micro, panel, width);
        }
        if (is_direct)
            multiply_directly(kernel, p, &micro, column, columns);
        else
            multiply_with_buffers(kernel, p, micro, column, columns);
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
    if (problem->m * problem->n * steps * kernel->sum_bytes > MAX_WORK ||
        !read_product(kernel, problem, operands, &p))
        return false;
    if (prefers_dots(kernel, &p))
        kernel = kernel_for(device, problem->a.type, true);
    if (steps > MAX_PACKED_STEPS && !cpu_reads_b(kernel, p.b.row_bytes, p.b.column_bytes))
        return false;
    if (given->log)
        brim_log("gemm with no plan: device=cpu m=%" PRId64 " n=%" PRId64 " k=%" PRId64
                 " in=%s kernel=%s",
                 problem->m, problem->n, problem->k, brim_type_name(problem->a.type),
                 kernel->row.name);
    fetch_operands(&p, kernel->input_bytes);
    multiply_small(kernel, &p);
    return true;
}
