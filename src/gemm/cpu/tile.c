/*
 * While one group of rows is multiplied, all that the next needs is fetched. Sums wait in scratch
 * memory between slices, so D is written once.
 */
#include "gemm/cpu/tile.h"

#include <stdalign.h>
#include <string.h>

/* A block, and a part of K. No rows mean that the tile is done. */
typedef struct slice {
    int64_t row;
    int64_t column;
    int64_t rows;
    int64_t columns;
    int64_t k;
    int64_t depth;
    int64_t even_depth; /* of the slices up to `k_end` */
    int64_t k_end;
    bool first;
    bool last;
} slice;

typedef struct walk {
    const cpu_blocking *blocking;
    const cpu_kernel *kernel;
    const cpu_tile *tile;
    char *scratch;
    bool stores_itself;
    slice now;
    slice next;
    int64_t stretch; /* of this slice, for dot kernels */
    cpu_micro_tile micro;
    cpu_fetch_list ahead;
} walk;

static void step_to(const walk *w, slice *s, int64_t k) {
    const cpu_tile *tile = w->tile;
    s->k = k;
    s->depth = partition_min(s->even_depth, s->k_end - k);
    s->last = k + s->depth == (tile->k_first > tile->k_begin ? tile->k_first : tile->k_end);
}

/* An empty range is one empty slice, which still reaches the epilogue. */
static void start_range(const walk *w, slice *s, int64_t begin, int64_t end) {
    s->even_depth = cpu_even_piece(end - begin, w->blocking->depth, CPU_SLICE_MULTIPLE);
    s->k_end = end;
    step_to(w, s, begin);
}

static slice start_block(const walk *w, int64_t row, int64_t column) {
    const cpu_tile *tile = w->tile;
    if (row >= tile->rows)
        return (slice){0};
    slice s = {row, column, partition_min(w->blocking->rows, tile->rows - row),
               partition_min(w->blocking->columns, tile->columns - column), .first = true};
    start_range(w, &s, tile->k_first, tile->k_end);
    return s;
}

static slice slice_after(const walk *w, slice s) {
    if (s.last)
        return s.column + s.columns < w->tile->columns ? start_block(w, s.row, s.column + s.columns)
                                                       : start_block(w, s.row + s.rows, 0);
    s.first = false;
    if (s.k + s.depth < s.k_end)
        step_to(w, &s, s.k + s.depth);
    else
        start_range(w, &s, w->tile->k_begin, w->tile->k_first);
    return s;
}

/* Adds the lines of a matrix from `first` to `end`, in 256ths, if it has a unit stride. */
static void will_fetch(walk *w, cpu_matrix matrix, int64_t rows, int64_t columns,
                       int64_t element_bytes, int64_t first, int64_t end) {
    cpu_region lines = {0, columns * element_bytes, matrix.row_bytes, rows};
    if (matrix.column_bytes != element_bytes || (columns == 1 && matrix.row_bytes == element_bytes))
        lines = (cpu_region){0, matrix.row_bytes == element_bytes ? rows * element_bytes : 0,
                             matrix.column_bytes, columns};
    const int64_t skipped = lines.runs * first >> 8;
    lines.runs = (lines.runs * end >> 8) - skipped;
    if (!matrix.data || lines.runs == 0 || lines.run_bytes == 0)
        return;
    lines.start = (uintptr_t)(matrix.data + skipped * lines.stride_bytes);
    brim_cpu_fetch_add(&w->ahead, lines);
}

static char *sums_of(const walk *w, const slice *s, int64_t row) {
    const gemm_kernel *tile = &w->kernel->row;
    return w->scratch + w->blocking->sums_offset +
           partition_divide_up(row, tile->tile_m) * partition_divide_up(s->columns, tile->tile_n) *
               w->blocking->sums_step_bytes;
}

/* What the group from `row` on of a slice will need, but for B. */
static void will_fetch_group(walk *w, const slice *s, int64_t row) {
    const cpu_kernel *kernel = w->kernel;
    const cpu_output *output = &w->tile->output;
    const int64_t rows = partition_min(w->blocking->group_rows, s->rows - row);
    if (s->last) {
        const int64_t bytes = output->narrow ? kernel->input_bytes : kernel->sum_bytes;
        will_fetch(w, cpu_matrix_at(output->d, s->row + row, s->column), rows, s->columns, bytes, 0,
                   256);
        if (output->c.data != output->d.data)
            will_fetch(w, cpu_matrix_at(output->c, s->row + row, s->column), rows, s->columns,
                       bytes, 0, 256);
    }
    if (w->blocking->fetches_sums && !(s->first && s->last)) {
        char *sums = sums_of(w, s, row);
        will_fetch(w, (cpu_matrix){sums, 0, 1}, 1, sums_of(w, s, row + rows) - sums, 1, 0, 256);
    }
    will_fetch(w, cpu_matrix_at(w->tile->a, s->row + row, s->k), rows, s->depth,
               kernel->input_bytes, 0, 256);
}

/* Spreads the fetches for what follows a group over the rounds that it will take. */
static void plan_fetch(walk *w, int64_t row, int64_t rows) {
    const cpu_kernel *kernel = w->kernel;
    const slice *now = &w->now;
    cpu_fetch_clear(&w->ahead);
    if (w->next.rows)
        will_fetch(w, cpu_matrix_at(w->tile->b, w->next.k, w->next.column), w->next.depth,
                   w->next.columns, kernel->input_bytes, partition_divide(256 * row, now->rows),
                   partition_divide(256 * (row + rows), now->rows));
    if (row + rows < now->rows)
        will_fetch_group(w, now, row + rows);
    else if (w->next.rows)
        will_fetch_group(w, &w->next, 0);
    const int64_t tiles = partition_divide_up(rows, kernel->row.tile_m) *
                          partition_divide_up(now->columns, kernel->row.tile_n);
    if (kernel->dot)
        brim_cpu_fetch_start(&w->micro.fetch, &w->ahead,
                             tiles * partition_divide_up(now->depth, w->stretch),
                             partition_divide(w->stretch, kernel->lanes));
    else
        brim_cpu_fetch_start(&w->micro.fetch, &w->ahead, tiles, w->micro.steps);
}

/* Gives the distance to the next tile of as many columns. */
static int64_t aim_at_b(walk *w, int64_t column, int64_t columns, int64_t width) {
    const cpu_kernel *kernel = w->kernel;
    cpu_micro_tile *micro = &w->micro;
    if (!w->blocking->packs_b) {
        cpu_aim_at_b(kernel, micro, cpu_matrix_at(w->tile->b, w->now.k, w->now.column + column),
                     columns);
        return columns * w->tile->b.column_bytes;
    }
    const char *packed = w->scratch + w->blocking->packed_b_offset;
    const int64_t column_bytes = micro->steps * kernel->sum_bytes;
    cpu_aim_at_panel(kernel, micro, packed + column * column_bytes, width);
    return columns * column_bytes;
}

/* Multiplies one register tile's rows by `count` equal tiles of B, and moves past their sums. */
static char *multiply_tiles(walk *w, int64_t row, int64_t rows, int64_t column, int64_t columns,
                            int64_t count, char *sums) {
    const cpu_kernel *kernel = w->kernel;
    const slice *s = &w->now;
    cpu_micro_tile *micro = &w->micro;
    const int64_t width = cpu_width(kernel, columns);
    const cpu_microkernel multiply = (*kernel->multiply)[rows - 1][width - 1];
    const int64_t b_step_bytes = aim_at_b(w, column, columns, width);
    const int64_t sums_step_bytes = w->blocking->sums_step_bytes;
    int64_t d_step_bytes = 0;
    alignas(CPU_LINE_BYTES) char buffer[CPU_MAX_TILE_BYTES];
    cpu_matrix unfinished = {0};
    if (!s->last) {
        cpu_aim_at_sums(kernel, micro, sums, width);
        d_step_bytes = sums_step_bytes;
    } else if (w->stores_itself) {
        cpu_aim_at_output(kernel, micro, &w->tile->output, s->row + row, s->column + column,
                          columns);
        d_step_bytes = columns * kernel->sum_bytes;
    } else {
        unfinished = cpu_aim_at_sums(kernel, micro, buffer, width);
    }
    for (;; column += columns) {
        micro->earlier = s->first ? NULL : sums;
        multiply(micro);
        if (micro->carried)
            micro->carried += rows * columns * cpu_vector_bytes(kernel);
        if (unfinished.data) {
            const cpu_output output =
                cpu_output_at(&w->tile->output, s->row + row, s->column + column);
            kernel->store(unfinished, rows, columns, &output);
        }
        sums += sums_step_bytes;
        if (--count == 0)
            return sums;
        micro->d += d_step_bytes;
        if (micro->b)
            micro->b += b_step_bytes;
        if (micro->c)
            micro->c += d_step_bytes;
    }
}

/*
 * Takes a group through the slice, a stretch at a time. That leaves multiply_tiles no steps, but
 * only the carried sums to reduce, which lie in the order in which it visits their tiles.
 */
static void carry_dots(walk *w, cpu_matrix a, int64_t rows, int64_t tile_m, int64_t tile_n) {
    const cpu_kernel *kernel = w->kernel;
    const slice *s = &w->now;
    cpu_micro_tile *micro = &w->micro;
    const int64_t vector_bytes = cpu_vector_bytes(kernel);
    char *carried = w->scratch + w->blocking->carried_offset;
    memset(carried, 0, (size_t)(rows * s->columns * vector_bytes));
    aim_at_b(w, 0, 1, 1);
    const char *b = micro->b;
    micro->d = NULL;
    for (int64_t k = 0; k < s->depth; k += w->stretch) {
        micro->steps = partition_min(w->stretch, s->depth - k);
        for (int64_t column = 0; column < s->columns; column += tile_n) {
            const int64_t width = partition_min(tile_n, s->columns - column);
            micro->b = b + column * micro->b_stride_bytes + k * kernel->word_bytes;
            for (int64_t row = 0; row < rows; row += tile_m) {
                const int64_t height = partition_min(tile_m, rows - row);
                micro->a.data = cpu_matrix_at(a, row, k).data;
                micro->carried = carried + (row * s->columns + column * height) * vector_bytes;
                (*kernel->multiply)[height - 1][width - 1](micro);
            }
        }
    }
    micro->carried = carried;
    micro->steps = 0;
}

/* Operands that are read in place are cut evenly, as a register tile with few sums is slow. */
static char *multiply_group(walk *w, int64_t first_row, int64_t tile_n, char *sums) {
    const cpu_blocking *blocking = w->blocking;
    const cpu_kernel *kernel = w->kernel;
    const slice *s = &w->now;
    const int64_t rows = partition_min(blocking->group_rows, s->rows - first_row);
    cpu_matrix a = cpu_matrix_at(w->tile->a, s->row + first_row, s->k);
    int64_t row_bytes = a.row_bytes;
    int64_t tile_m = kernel->row.tile_m;
    w->micro.steps = cpu_steps(kernel->format, s->depth);
    if (blocking->packs_a) {
        a = kernel->pack_a(a, rows, s->depth, w->scratch + blocking->packed_a_offset);
        row_bytes = w->micro.steps * kernel->word_bytes;
    } else {
        a.column_bytes = cpu_step_bytes(kernel, a.column_bytes);
        tile_m = cpu_even_piece(rows, tile_m, 1);
    }
    plan_fetch(w, first_row, rows);
    w->micro.a = a;
    w->micro.carried = NULL;
    if (kernel->dot && s->depth > w->stretch)
        carry_dots(w, a, rows, tile_m, tile_n);

    const int64_t whole_tiles = partition_divide(s->columns, tile_n);
    const int64_t rest = s->columns - whole_tiles * tile_n;
    for (int64_t row = 0; row < rows; row += tile_m) {
        const int64_t height = partition_min(tile_m, rows - row);
        w->micro.a.data = a.data ? a.data + row * row_bytes : NULL;
        if (whole_tiles > 0)
            sums = multiply_tiles(w, first_row + row, height, 0, tile_n, whole_tiles, sums);
        if (rest > 0)
            sums = multiply_tiles(w, first_row + row, height, s->columns - rest, rest, 1, sums);
    }
    return sums;
}

static void multiply_slice(walk *w) {
    const cpu_blocking *blocking = w->blocking;
    const cpu_kernel *kernel = w->kernel;
    const slice *s = &w->now;
    int64_t tile_n = kernel->row.tile_n;
    if (blocking->packs_b)
        kernel->pack_b(cpu_matrix_at(w->tile->b, s->k, s->column), s->depth, s->columns,
                       w->tile->conjugate, w->scratch + blocking->packed_b_offset);
    else
        tile_n = cpu_even_piece(s->columns, tile_n, INT64_C(1) << kernel->column_bits);
    if (kernel->dot)
        w->stretch = cpu_even_piece(s->depth, blocking->stretch, CPU_SLICE_MULTIPLE);
    char *sums = w->scratch + blocking->sums_offset;
    for (int64_t row = 0; row < s->rows; row += blocking->group_rows)
        sums = multiply_group(w, row, tile_n, sums);
}

void brim_cpu_multiply_tile(const cpu_blocking *blocking, const cpu_tile *tile, char *scratch) {
    walk w;
    w.blocking = blocking;
    w.kernel = blocking->kernel;
    w.tile = tile;
    w.scratch = scratch;
    w.stores_itself = cpu_stores_itself(w.kernel, &tile->output);
    for (w.now = start_block(&w, 0, 0); w.now.rows; w.now = w.next) {
        w.next = slice_after(&w, w.now);
        multiply_slice(&w);
    }
}
