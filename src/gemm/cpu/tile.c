/*
 * A tile is cut into blocks, and each block goes through K in slices. The slice of B is packed and
 * stays in L2. A passes by it in groups of rows, each fetched while the one before is multiplied.
 * Sums wait in scratch memory between slices, so D is written once, by the epilogue.
 */
#include "gemm/cpu/tile.h"

#include "runtime/cpu/pool.h"

#include <stdalign.h>

enum {
    /* Beyond these, packing is already cheap, and a larger block only has more sums to keep. */
    MAX_BLOCK_ROWS = 1024,
    MAX_BLOCK_COLUMNS = 768,
    /* Processors with a larger L2 share it between two threads. */
    MAX_PACKED_B_BYTES = 768 << 10,
    /* Register tiles in a group of rows: enough that a column-major A is read in whole lines. */
    GROUP_TILES = 4,
    /* Slices start on a cache line if their range does. It divides every kernel's tile_k. */
    SLICE_MULTIPLE = 16,
};

static int64_t round_up(int64_t value, int64_t multiple) {
    return partition_divide_up(value, multiple) * multiple;
}

/* The size that cuts a positive `total` most evenly into the fewest pieces of at most `limit`. */
static int64_t even_piece(int64_t total, int64_t limit, int64_t multiple) {
    return round_up(partition_divide_up(total, partition_divide_up(total, limit)), multiple);
}

static int64_t reserve(cpu_blocking *blocking, int64_t bytes) {
    const int64_t offset = blocking->scratch_bytes;
    blocking->scratch_bytes += round_up(bytes, CPU_LINE_BYTES);
    return offset;
}

cpu_blocking brim_cpu_blocking(const cpu_kernel *kernel, const brim_device *device, int64_t rows,
                               int64_t columns, int64_t depth) {
    const gemm_kernel *row = &kernel->row;
    const int64_t slice = partition_min(depth > 0 ? depth : 1, row->tile_k);
    const int64_t slice_bytes = slice * kernel->element_bytes;
    const int64_t b_bytes = partition_min(device->info.l2_cache_bytes / 2, MAX_PACKED_B_BYTES);
    const int64_t panels =
        partition_divide_up(partition_min(b_bytes / slice_bytes, MAX_BLOCK_COLUMNS), row->tile_n);
    const int64_t group_rows = (int64_t)GROUP_TILES * row->tile_m;

    cpu_blocking blocking = {.kernel = kernel,
                             .rows = even_piece(rows, MAX_BLOCK_ROWS, row->tile_m),
                             .columns = even_piece(columns, panels * row->tile_n, row->tile_n)};
    blocking.packed_b_offset = reserve(&blocking, blocking.columns * slice_bytes);
    blocking.packed_a_offset = reserve(&blocking, group_rows * slice_bytes);
    const int64_t group_lines =
        group_rows * slice_bytes / CPU_LINE_BYTES + 2 * (group_rows + slice);
    blocking.fetch_offset = reserve(&blocking, group_lines * (int64_t)sizeof(int64_t));
    /* Even a shallow range is two slices if it is rotated. */
    blocking.sums_offset =
        reserve(&blocking, blocking.rows * blocking.columns * kernel->element_bytes);
    return blocking;
}

/* A block, and the slice of K that it has reached. */
typedef struct slice {
    const cpu_kernel *kernel;
    const cpu_tile *block;
    int64_t k;
    int64_t depth;
    bool first;
    bool last;
    char *packed_a;
    char *packed_b;
    char *sums;             /* register tile after register tile, in the order of their use */
    int64_t *fetch_offsets; /* the cache lines of a group of A, from its first element */
    int64_t fetch_count;
} slice;

static void list_lines_of_a(slice *s, int64_t group_rows) {
    const cpu_matrix a = s->block->a;
    const int64_t element_bytes = s->kernel->element_bytes;
    const bool along_k = a.column_bytes == element_bytes;
    s->fetch_count = 0;
    if (s->block->rows <= group_rows || (!along_k && a.row_bytes != element_bytes))
        return;
    const int64_t runs = along_k ? group_rows : s->depth;
    const int64_t run_bytes = (along_k ? s->depth : group_rows) * element_bytes;
    const int64_t stride_bytes = along_k ? a.row_bytes : a.column_bytes;
    for (int64_t run = 0; run < runs; run++) {
        /* The last byte too, since a run need not start on a line. */
        for (int64_t offset = 0; offset < run_bytes; offset += CPU_LINE_BYTES)
            s->fetch_offsets[s->fetch_count++] = run * stride_bytes + offset;
        s->fetch_offsets[s->fetch_count++] = run * stride_bytes + run_bytes - 1;
    }
}

static void fetch_output(cpu_matrix matrix, int64_t rows, int64_t columns, int64_t element_bytes) {
    if (matrix.column_bytes != element_bytes)
        return;
    const int64_t bytes = columns * element_bytes;
    for (int64_t row = 0; row < rows; row++) {
        const char *start = matrix.data + row * matrix.row_bytes;
        for (int64_t offset = 0; offset < bytes; offset += CPU_LINE_BYTES)
            __builtin_prefetch(start + offset, 0, 2);
        __builtin_prefetch(start + bytes - 1, 0, 2);
    }
}

/* Multiplies one register tile's rows by all of packed B. `micro` has their A and what to fetch. */
static void multiply_panel(const slice *s, int64_t row, cpu_micro_tile *micro,
                           int64_t fetch_share) {
    alignas(CPU_LINE_BYTES) char final[CPU_MAX_TILE_ROWS * CPU_MAX_TILE_VECTORS * CPU_LINE_BYTES];
    const cpu_kernel *kernel = s->kernel;
    const int64_t element_bytes = kernel->element_bytes;
    const int64_t tile_n = kernel->row.tile_n;
    const int64_t rows = partition_min(kernel->row.tile_m, s->block->rows - row);
    char *kept = s->sums + row * round_up(s->block->columns, tile_n) * element_bytes;
    for (int64_t column = 0; column < s->block->columns; column += tile_n) {
        const int64_t columns = partition_min(tile_n, s->block->columns - column);
        const cpu_microkernel multiply =
            kernel->multiply[rows - 1][partition_divide_up(columns, kernel->lanes) - 1];
        const int64_t fetched = micro->fetch_offsets - s->fetch_offsets;
        micro->fetch_count = partition_min(fetch_share, s->fetch_count - fetched);
        micro->b = s->packed_b + column * s->depth * element_bytes;
        micro->earlier = s->first ? NULL : kept;
        micro->sums = s->last ? final : kept;
        if (s->last) {
            const cpu_output output = cpu_output_at(&s->block->output, row, column);
            fetch_output(output.d, rows, columns, element_bytes);
            if (output.c.data != output.d.data)
                fetch_output(output.c, rows, columns, element_bytes);
            multiply(micro);
            kernel->store((cpu_matrix){final, tile_n * element_bytes, element_bytes}, rows, columns,
                          &output);
        } else {
            multiply(micro);
        }
        micro->fetch_offsets += micro->fetch_count;
        kept += kernel->row.tile_m * tile_n * element_bytes;
    }
}

static void multiply_slice(slice *s) {
    const cpu_kernel *kernel = s->kernel;
    const cpu_tile *block = s->block;
    const int64_t tile_m = kernel->row.tile_m;
    const int64_t group_rows = GROUP_TILES * tile_m;
    const int64_t element_bytes = kernel->element_bytes;
    const bool packs_a = cpu_packs_a(block->a.column_bytes);
    kernel->pack_b(cpu_matrix_at(block->b, s->k, 0), s->depth, block->columns, s->packed_b);
    list_lines_of_a(s, group_rows);
    const int64_t fetch_share = partition_divide_up(
        s->fetch_count, GROUP_TILES * partition_divide_up(block->columns, kernel->row.tile_n));

    for (int64_t group = 0; group < block->rows; group += group_rows) {
        const int64_t rows = partition_min(group_rows, block->rows - group);
        const bool more = group + rows < block->rows;
        const cpu_matrix a = cpu_matrix_at(block->a, group, s->k);
        if (packs_a)
            kernel->pack_a(a, rows, s->depth, s->packed_a);
        cpu_micro_tile micro = {.depth = s->depth,
                                .fetch_base = (uintptr_t)cpu_matrix_at(a, more ? rows : 0, 0).data,
                                .fetch_offsets = s->fetch_offsets};
        for (int64_t row = 0; row < rows; row += tile_m) {
            micro.a = packs_a ? (cpu_matrix){s->packed_a + row * s->depth * element_bytes,
                                             element_bytes, tile_m * element_bytes}
                              : cpu_matrix_at(a, row, 0);
            multiply_panel(s, group + row, &micro, more ? fetch_share : 0);
        }
    }
}

/* An empty range is one empty slice, which still reaches the epilogue. */
static void multiply_range(slice *s, int64_t begin, int64_t end, bool last) {
    const int64_t depth =
        end > begin ? even_piece(end - begin, s->kernel->row.tile_k, SLICE_MULTIPLE) : 0;
    s->k = begin;
    do {
        s->depth = partition_min(depth, end - s->k);
        s->last = last && s->k + s->depth == end;
        multiply_slice(s);
        s->first = false;
        s->k += s->depth;
    } while (s->k < end);
}

void brim_cpu_multiply_tile(const cpu_blocking *blocking, const cpu_tile *tile, char *scratch) {
    cpu_tile block = *tile;
    slice s = {.kernel = blocking->kernel,
               .block = &block,
               .packed_a = scratch + blocking->packed_a_offset,
               .packed_b = scratch + blocking->packed_b_offset,
               .sums = scratch + blocking->sums_offset,
               .fetch_offsets = (int64_t *)(scratch + blocking->fetch_offset)};
    const bool rotated = tile->k_first > tile->k_begin;
    for (int64_t row = 0; row < tile->rows; row += blocking->rows) {
        for (int64_t column = 0; column < tile->columns; column += blocking->columns) {
            block.a = cpu_matrix_at(tile->a, row, 0);
            block.b = cpu_matrix_at(tile->b, 0, column);
            block.rows = partition_min(blocking->rows, tile->rows - row);
            block.columns = partition_min(blocking->columns, tile->columns - column);
            block.output = cpu_output_at(&tile->output, row, column);
            s.first = true;
            multiply_range(&s, tile->k_first, tile->k_end, !rotated);
            if (rotated)
                multiply_range(&s, tile->k_begin, tile->k_first, true);
        }
    }
}
