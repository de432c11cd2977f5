/*
 * The fix-up phase inside a cluster. Its workers each hold one part of the same tile, and have no
 * other work. Each group lays its sums out in its own shared memory, then adds up and stores a slice.
 */
#ifndef BRIM_GEMM_CUDA_KERNELS_FIXUP_CLUSTER_H
#define BRIM_GEMM_CUDA_KERNELS_FIXUP_CLUSTER_H

#include "gemm/cuda/kernels/store.h"

enum {
    CLUSTER_THREADS = 128 * CONSUMERS,
    /* A thread finishes this many runs of four at a time, with this many parts of each in flight.
     */
    CLUSTER_QUADS = SUMS <= 16 ? 1 : SUMS <= 32 ? 2 : 4,
    CLUSTER_PARTS = 8 / CLUSTER_QUADS,
};

/* Adds the parts of some runs of four in rank order, which is K order. */
DEVICE void add_parts(const gemm_parameters *p, const uint32_t addresses[CLUSTER_QUADS], uint32_t live, uint32_t parts,
                      float values[4 * CLUSTER_QUADS]) {
    UNROLL for (int i = 0; i < 4 * CLUSTER_QUADS; i++) values[i] = -0.0F;
    NO_UNROLL for (uint32_t first = 0; first < parts; first += CLUSTER_PARTS) {
        uint32_t words[CLUSTER_PARTS][4 * CLUSTER_QUADS];
        UNROLL for (uint32_t part = 0; part < CLUSTER_PARTS; part++) {
            const uint32_t rank = (first + part) * worker_groups(p) + rank_in_worker(p);
 UNROLL for (int i = 0; i < 4 * CLUSTER_QUADS; i++) words[part][i] = float_bits(-0.0F);
            UNROLL for (int quad = 0; quad < CLUSTER_QUADS; quad++) {
                if (first + part < parts && live >> quad & 1)
                    peer_load4(peer_address(addresses[quad], rank), words[part] + 4 * quad);
            }
        }
        UNROLL for (int part = 0; part < CLUSTER_PARTS; part++) {
            UNROLL for (int i = 0; i < 4 * CLUSTER_QUADS; i++) values[i] =
                float_add(values[i], float_from_bits(words[part][i]));
        }
    }
}

/* Finishes runs of four from `first` on, CLUSTER_THREADS apart, as far as they come before `end`.
 */
DEVICE void finish_quads(const gemm_parameters *p, const output_window *window, uint32_t first,
                         uint32_t end, uint32_t parts) {
    const gemm_output *out = &p->output;
    int32_t rows[4 * CLUSTER_QUADS];
    int32_t columns[4 * CLUSTER_QUADS];
    uint32_t addresses[CLUSTER_QUADS];
    uint32_t live = 0;
    UNROLL for (int quad = 0; quad < CLUSTER_QUADS; quad++) {
        const uint32_t index = first + quad * CLUSTER_THREADS;
        const uint32_t line = out->column_major ? index / (TILE_M / 4) : index / (TILE_N / 4);
        const uint32_t position = 4 * index - line * (out->column_major ? TILE_M : TILE_N);
        addresses[quad] = stage_address(p, 0) + 16 * index +
                          4 * line * (out->column_major ? COLUMN_PADDING : ROW_PADDING);
        UNROLL for (int i = 0; i < 4; i++) {
            rows[4 * quad + i] =
                index >= end ? 1 << 30 : (int32_t)(out->column_major ? position + i : line);
            columns[4 * quad + i] = (int32_t)(out->column_major ? line : position + i);
        }
        live |= (uint32_t)is_inside(window, rows[4 * quad], columns[4 * quad]) << quad;
    }

    float values[4 * CLUSTER_QUADS];
    add_parts(p, addresses, live, parts, values);
    UNROLL for (int i = 0; i < 4 * CLUSTER_QUADS; i++) values[i] =
        float_multiply(out->d.scale, values[i]);
    apply_epilogue(out, window, rows, columns, 4 * CLUSTER_QUADS, values);
    if (!out->quads_aligned) {
        store_elements(out, window, rows, columns, 4 * CLUSTER_QUADS, values);
        return;
    }
    UNROLL for (int quad = 0; quad < CLUSTER_QUADS; quad++) {
        if (live >> quad & 1)
            store_quad(out->d.type,
                       element_address(&out->d, window, rows[4 * quad], columns[4 * quad]),
                       values + 4 * quad);
    }
}

/* The stages must be free. */
DEVICE void share_sums(const gemm_parameters *p, uint32_t consumer, const float sums[SUMS]) {
    UNROLL for (int block = 0; block < BLOCKS; block++) {
        const uint32_t row = (first_block(consumer) + block) * 64;
        if (p->output.column_major)
            stage_floats(stage_address(p, 0) + 4 * row, TILE_M + COLUMN_PADDING, 1,
                         sums + block * BLOCK_SUMS, BLOCK_SUMS);
        else
            stage_floats(stage_address(p, 0) + 4 * row * (TILE_N + ROW_PADDING),
                         TILE_N + ROW_PADDING, 0, sums + block * BLOCK_SUMS, BLOCK_SUMS);
    }
}

DEVICE void fix_up_in_cluster(const gemm_parameters *p, group_place place, uint32_t parts) {
    /* Every group's sums are in its shared memory. */
    cluster_arrive();
    const output_window window = window_at(&p->output, (int64_t)place.row * TILE_M,
                                           (int64_t)place.column * TILE_N, place.batch);
    const uint32_t quads = p->output.column_major
                               ? (window.columns < TILE_N ? window.columns : TILE_N) * (TILE_M / 4)
                               : (window.rows < TILE_M ? window.rows : TILE_M) * (TILE_N / 4);
    /* Slices of whole cache lines. */
    const uint32_t slice = (quads + 16 * parts - 1) / (16 * parts) * 16;
    const uint32_t begin = (cluster_rank() >> (worker_groups(p) / 2)) * slice;
    const uint32_t end = begin + slice < quads ? begin + slice : quads;
    cluster_wait();

    NO_UNROLL for (uint32_t first = begin + thread_index(); first < end;
                   first += CLUSTER_QUADS * CLUSTER_THREADS)
        finish_quads(p, &window, first, end, parts);

    /* No group exits while another may still read its sums. */
    sync_warp();
    cluster_arrive_relaxed();
    cluster_wait();
}

#endif
