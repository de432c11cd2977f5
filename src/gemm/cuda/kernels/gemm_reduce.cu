/* The second kernel of a fix-up: adds the partial sums of every shared tile, and finishes it. */
#define PARTITION_32_BITS

#include "gemm/cuda/kernels/epilogue.h"
#include "gemm/cuda/kernels/place.h"
#include "gemm/cuda/kernels/shape.h"

enum {
    PARTS_IN_FLIGHT = 8
};

DEVICE void add_parts(uint64_t address, uint64_t slot_bytes, uint32_t begin, uint32_t end,
                      float values[4]) {
    NO_UNROLL for (uint32_t first = begin; first < end; first += PARTS_IN_FLIGHT) {
        uint32_t words[PARTS_IN_FLIGHT][4];
        UNROLL for (uint32_t part = 0; part < PARTS_IN_FLIGHT; part++) {
            UNROLL for (int i = 0; i < 4; i++) words[part][i] = float_bits(-0.0F);
            if (first + part < end)
                global_load4_from_l2(address + (first + part) * slot_bytes, words[part]);
        }
        UNROLL for (int part = 0; part < PARTS_IN_FLIGHT; part++) {
            UNROLL for (int i = 0; i < 4; i++) values[i] =
                float_add(values[i], float_from_bits(words[part][i]));
        }
    }
}

/* The threads of the first way add what the other ways found, in order. */
DEVICE void add_ways(uint32_t ways, float values[4]) {
    const uint32_t width = HELPER_THREADS / ways;
    const uint32_t own = shared_base() + 16 * thread_index();
    uint32_t words[4];
    UNROLL for (int i = 0; i < 4; i++) words[i] = float_bits(values[i]);
    sync_threads(0, HELPER_THREADS); /* the previous piece has been read */
    shared_store4(own, words);
    sync_threads(0, HELPER_THREADS); /* this one has been written */
    NO_UNROLL for (uint32_t way = 1; way < ways && thread_index() < width; way++) {
        shared_load4(own + 16 * way * width, words);
        UNROLL for (int i = 0; i < 4; i++) values[i] =
            float_add(values[i], float_from_bits(words[i]));
    }
}

DEVICE void reduce_piece(const reduce_parameters *p, int32_t piece) {
    const gemm_sharing *sharing = &p->sharing;
    const uint32_t groups = (uint32_t)(sharing->cluster_rows * sharing->cluster_columns);
    const int32_t group_tile = partition_divide(piece, p->pieces_per_tile);
    const int32_t tile = partition_of(sharing).whole_tiles + partition_divide(group_tile, groups);
    const uint32_t rank = (uint32_t)group_tile & (groups - 1);
    const partition_sharers sharers = partition_tile_sharers(partition_of(sharing), tile);
    if (sharers.count == 1)
        return;

    /* Which run of four sums this is: of which thread, of which eight columns, of which block. */
    const uint32_t width = HELPER_THREADS / p->ways;
    const uint32_t way = thread_index() / width;
    const uint32_t quad =
        (uint32_t)(piece - group_tile * p->pieces_per_tile) * width + thread_index() % width;
    const uint32_t block = quad / 128 / (p->tile_columns / 8);
    const uint32_t column = quad / 128 % (p->tile_columns / 8) * 8;
    const group_place place = locate_group(sharing, (uint32_t)tile, rank);
    const output_window window =
        window_at(&p->output, (int64_t)place.row * p->tile_rows + 64 * block,
                  (int64_t)place.column * p->tile_columns + column, place.batch);
    int32_t rows[4];
    int32_t columns[4];
    UNROLL for (int i = 0; i < 4; i++) {
        rows[i] = sum_row(quad % 128, i);
        columns[i] = sum_column(quad % 128, i);
    }

    const uint64_t tile_bytes = 4 * (uint64_t)(p->tile_rows * p->tile_columns);
    const uint64_t first_slot = partition_first_slot(partition_of(sharing), tile, sharers, 0);
    const uint32_t parts = is_inside(&window, rows[0], columns[0]) ? (uint32_t)sharers.count : 0;
    float values[4] = {-0.0F, -0.0F, -0.0F, -0.0F};
    const uint32_t begin = parts * way / p->ways;
    const uint32_t end = parts * (way + 1) / p->ways;
    wait_for_previous_kernel();
    add_parts(sharing->slots + (first_slot * groups + rank) * tile_bytes + 16 * quad,
              groups * tile_bytes, begin, end, values);
    if (p->ways > 1)
        add_ways(p->ways, values);
    if (way > 0)
        return;
    UNROLL for (int i = 0; i < 4; i++) values[i] = float_multiply(p->output.d.scale, values[i]);
    apply_epilogue(&p->output, &window, rows, columns, 4, values);
    store_elements(&p->output, &window, rows, columns, 4, values);
}

DEVICE void reduce(const reduce_parameters *p) {
    allow_next_kernel();
    NO_UNROLL for (int32_t piece = group_index(); piece < p->pieces; piece += group_count())
        reduce_piece(p, piece);
}

DEFINE_KERNEL(gemm_reduce, reduce_parameters, HELPER_THREADS, 4, reduce)
