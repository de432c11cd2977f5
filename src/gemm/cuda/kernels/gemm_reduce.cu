/*
 * The second kernel of a fix-up: adds the partial sums of every shared tile, and finishes it. A
 * group keeps to one tile, so that it finds its place once, while the first kernel ends.
 */
#define PARTITION_32_BITS

#include "gemm/cuda/kernels/epilogue.h"
#include "gemm/cuda/kernels/place.h"
#include "gemm/cuda/kernels/shape.h"

enum {
    PARTS_IN_FLIGHT = 4,
    VALUES = 4 * REDUCE_QUADS,
};

DEVICE void add_words(const uint32_t words[VALUES], float values[VALUES]) {
    UNROLL for (int i = 0; i < VALUES; i++) values[i] =
        float_add(values[i], float_from_bits(words[i]));
}

/* Quad `i` is read if `live` has bit `i`. */
DEVICE void add_parts(uint64_t address, uint64_t slot_bytes, uint32_t parts, uint32_t live,
                      float values[VALUES]) {
    UNROLL for (int i = 0; i < VALUES; i++) values[i] = -0.0F;
    NO_UNROLL for (uint32_t first = 0; first < parts; first += PARTS_IN_FLIGHT) {
        uint32_t words[PARTS_IN_FLIGHT][VALUES];
        UNROLL for (uint32_t part = 0; part < PARTS_IN_FLIGHT; part++, address += slot_bytes) {
            UNROLL for (int i = 0; i < VALUES; i++) words[part][i] = float_bits(-0.0F);
            UNROLL for (int quad = 0; quad < REDUCE_QUADS; quad++) {
                if (first + part < parts && live >> quad & 1)
                    global_load4_from_l2(address + quad * CELL_BYTES, words[part] + 4 * quad);
            }
        }
        UNROLL for (int part = 0; part < PARTS_IN_FLIGHT; part++) add_words(words[part], values);
    }
}

/* The threads of the first way add what the other ways found, in order. */
DEVICE void add_ways(uint32_t way_bits, float values[VALUES]) {
    const uint32_t width = HELPER_THREADS >> way_bits;
    const uint32_t own = shared_base() + 16 * thread_index();
    uint32_t words[VALUES];
    UNROLL for (int i = 0; i < VALUES; i++) words[i] = float_bits(values[i]);
    sync_threads(0, HELPER_THREADS); /* the previous piece has been read */
    UNROLL for (int quad = 0; quad < REDUCE_QUADS; quad++)
        shared_store4(own + quad * 16 * HELPER_THREADS, words + 4 * quad);
    sync_threads(0, HELPER_THREADS); /* this one has been written */
    if (thread_index() >= width)
        return;
    UNROLL_TWICE for (uint32_t other = width; other < HELPER_THREADS; other += width) {
        UNROLL for (int quad = 0; quad < REDUCE_QUADS; quad++)
            shared_load4(own + 16 * (quad * HELPER_THREADS + other), words + 4 * quad);
        add_words(words, values);
    }
}

/* Run `index` of a tile: what one thread of a consumer held of REDUCE_QUADS adjacent cells. */
DEVICE void reduce_run(const reduce_parameters *p, const output_window *window, uint32_t index,
                       uint64_t first_part, uint32_t parts) {
    const uint32_t thread = index % 128;
    int32_t rows[REDUCE_QUADS];
    int32_t columns[REDUCE_QUADS];
    uint32_t live = 0;
    UNROLL for (uint32_t quad = 0; quad < REDUCE_QUADS; quad++) {
        rows[quad] = 0;
        columns[quad] = (int32_t)(index / 128 * REDUCE_QUADS + quad) * 8;
        for (; columns[quad] >= p->tile_columns; columns[quad] -= p->tile_columns)
            rows[quad] += 64;
        live |= (uint32_t)is_inside(window, rows[quad] + sum_row(thread, 0), columns[quad]) << quad;
    }
    float values[VALUES];
    wait_for_previous_kernel();
    allow_next_kernel();
    add_parts(first_part + index / 128 * (REDUCE_QUADS * CELL_BYTES) + 16 * thread,
              (uint64_t)p->tile_bytes << p->sharing.group_bits, parts, live, values);
    if (p->way_bits > 0)
        add_ways(p->way_bits, values);
    if (thread_index() < (uint32_t)HELPER_THREADS >> p->way_bits)
        finish_quads(&p->output, window, rows, columns, thread, REDUCE_QUADS, values);
}

DEVICE void reduce(const reduce_parameters *p) {

    const gemm_sharing *sharing = &p->sharing;
    const int32_t group_tile = partition_divide(group_index(), p->groups_per_tile);
    const int32_t tile = partition_of(sharing).whole_tiles + (group_tile >> sharing->group_bits);
    const uint32_t rank = (uint32_t)group_tile & ((1U << sharing->group_bits) - 1);
    const partition_sharers sharers = partition_tile_sharers(partition_of(sharing), tile);
    if (sharers.count == 1)
        return;
    const group_place place = locate_group(sharing, (uint32_t)tile, rank);
    output_window window = window_at(&p->output, (int64_t)place.row * p->tile_rows,
                                     (int64_t)place.column * p->tile_columns, place.batch);
    window.rows = partition_min(window.rows, p->tile_rows);

    const uint32_t width = HELPER_THREADS >> p->way_bits;
    const uint32_t way = thread_index() >> (HELPER_THREAD_BITS - p->way_bits);
    const uint32_t begin = sharers.count * way >> p->way_bits;
    const uint32_t end = sharers.count * (way + 1) >> p->way_bits;
    const uint64_t first_part =
        slot_address(sharing, partition_first_slot(partition_of(sharing), tile, sharers, 0) + begin,
                     rank, p->tile_bytes);
    NO_UNROLL for (uint32_t first = (group_index() - group_tile * p->groups_per_tile) * width;
                   first < p->runs_per_tile; first += p->groups_per_tile * width)
        reduce_run(p, &window, first + (thread_index() & (width - 1)), first_part, end - begin);
}

DEFINE_KERNEL(gemm_reduce, reduce_parameters, HELPER_THREADS, REDUCE_GROUPS_PER_UNIT, reduce)
