/* The store phase: a consumer's sums are scaled, and go through shared memory to D. */
#ifndef BRIM_GEMM_CUDA_KERNELS_STORE_H
#define BRIM_GEMM_CUDA_KERNELS_STORE_H

#include "gemm/cuda/kernels/epilogue.h"
#include "gemm/cuda/kernels/pipeline.h"
#include "gemm/cuda/kernels/place.h"

enum {
    BOXES = (TILE_N + 63) / 64, /* TMA stores of 64 x 64, for each block */
    EDGE_COLUMNS = TILE_N % 64,
    STRIPS = (TILE_N + 31) / 32, /* 64 x 32 sums that threads store, for each block */
    STRIP_SUMS = 16,
};

/* Over the stages there is room for every box. Otherwise one or two buffers take turns. */
DEVICE uint32_t staging_address(const gemm_parameters *p, uint32_t consumer) {
    const uint32_t whole = BLOCKS * BOXES < 2 ? STAGING_BYTES : BLOCKS * BOXES * BLOCK_BYTES;
    return p->staging_over_stages ? stage_address(p, 0) + consumer * whole
                                  : stage_address(p, p->stages) + consumer * p->staging_bytes;
}

/* Writes `columns` columns of a block, a constant, as lines of D in the layout of its tensor map.
 */
DEVICE void stage_box(uint32_t buffer, float scale, const float *sums, int columns, int32_t type,
                      int column_major) {
    const uint32_t lane = lane_index();
    const uint32_t row = consumer_thread() / 32 * 16 + (lane & 8);
    UNROLL for (int step = 0; 16 * step < columns; step++) {
        const int matrices = 16 * step + 8 == columns ? 2 : 4;
        uint32_t words[4];
        UNROLL for (int i = 0; i < matrices; i++) words[i] =
            pack_pair(type, float_multiply(scale, sums[8 * step + 2 * i]),
                      float_multiply(scale, sums[8 * step + 2 * i + 1]));
        const uint32_t run = 2 * step + lane / 16;
        uint32_t offset = (row + lane % 8) * 2 * columns + run * 16; /* an edge box: no swizzle */
        if (column_major)
            offset = (8 * run + lane % 8) * LINE_BYTES + (row / 8 ^ lane % 8) * 16;
        else if (columns == 64)
            offset = (row + lane % 8) * LINE_BYTES + (run ^ lane % 8) * 16;
        if (matrices == 4)
            shared_store_matrices(buffer + offset, words, column_major);
        else
            shared_store_two_matrices(buffer + offset, words, column_major);
    }
}

/*
 * Copies a staged box to a D that TMA cannot take. A warp has every fourth line. `columns` and
 * `column_major` are constant.
 */
DEVICE void copy_box(const gemm_output *out, const output_window *window, uint32_t buffer,
                     int columns, int column_major) {
    const int32_t rows_inside = window->rows < 64 ? window->rows : 64;
    const int32_t columns_inside = window->columns < columns ? window->columns : columns;
    const int32_t lines = column_major ? columns_inside : rows_inside;
    const int32_t length = column_major ? rows_inside : columns_inside;
    const int swizzled = column_major || columns == 64;
    const uint32_t pitch = swizzled ? LINE_BYTES : 2 * columns;
    const int64_t step_bytes = 4 * (column_major ? out->d.column_bytes : out->d.row_bytes);
    const int32_t lane = (int32_t)lane_index();
    int32_t line = (int32_t)consumer_thread() / 32;
    uint64_t address =
        element_address(&out->d, window, column_major ? lane : line, column_major ? line : lane);
    NO_UNROLL for (; line < lines; line += 16) {
        uint32_t halves[4][2];
        UNROLL for (int i = 0; i < 8; i++) {
            const uint32_t own = line + i / 2 * 4;
            const uint32_t offset = (2 * lane + i % 2 * 64) ^ (swizzled ? own % 8 * 16 : 0);
            halves[i / 2][i % 2] = shared_load_half(buffer + own * pitch + offset);
        }
        UNROLL for (int i = 0; i < 4; i++, address += step_bytes) {
            UNROLL for (int half = 0; half < 2; half++) {
                if (line + 4 * i < lines && lane + 32 * half < length)
                    global_store_half(address + 64 * half, halves[i][half]);
            }
        }
    }
}

/* For constant `type` and `column_major`. `boxes` counts this consumer's boxes so far. */
DEVICE void store_boxes(const gemm_parameters *p, uint32_t consumer, group_place place,
                        const float sums[SUMS], uint32_t *boxes, int32_t type, int column_major) {
    const int leader = consumer_thread() == 0;
    const int by_tma = p->store == STORE_BOXES_BY_TMA;
    UNROLL for (int i = 0; i < BLOCKS * BOXES; i++) {
        const int block = i / BOXES;
        const int box = i % BOXES;
        const int edge = EDGE_COLUMNS > 0 && box == BOXES - 1;
        uint32_t buffer = staging_address(p, consumer) + i * BLOCK_BYTES;
        if (!p->staging_over_stages) {
            const uint32_t alternates = p->staging_bytes == STAGING_BYTES;
            buffer = staging_address(p, consumer) + ((*boxes)++ & alternates) * BLOCK_BYTES;
            if (leader && alternates)
                tma_wait_for_store_reads(1);
            else if (leader)
                tma_wait_for_store_reads(0);
            /* The buffer has been read. With two, threads had done so before the last barrier. */
            if (by_tma || !alternates)
                sync_consumer(consumer);
        }
        stage_box(buffer, p->store_scale, sums + block * BLOCK_SUMS + box * 32,
                  edge ? EDGE_COLUMNS : 64, type, column_major);
        /* The whole box is there, where TMA can see it. */
        if (by_tma)
            fence_async_proxy();
        sync_consumer(consumer);
        const int64_t row = (int64_t)place.row * TILE_M + (first_block(consumer) + block) * 64;
        const int64_t column = (int64_t)place.column * TILE_N + box * 64;
        if (!by_tma) {
            const output_window window = window_at(&p->output, row, column, place.batch);
            copy_box(&p->output, &window, buffer, edge ? EDGE_COLUMNS : 64, column_major);
        } else if (leader) {
            tma_store(edge ? &p->d_edge_map : &p->d_map, buffer,
                      (int32_t)(column_major ? row : column),
                      (int32_t)(column_major ? column : row), (int32_t)place.batch);
        }
    }
}

/* The fastest path, for a 16-bit D. */
DEVICE void store_in_boxes(const gemm_parameters *p, uint32_t consumer, group_place place,
                           const float sums[SUMS], uint32_t *boxes) {
    const int bf16 = p->output.d.type == ELEMENT_BF16;
    if (bf16 && p->output.column_major)
        store_boxes(p, consumer, place, sums, boxes, ELEMENT_BF16, 1);
    else if (bf16)
        store_boxes(p, consumer, place, sums, boxes, ELEMENT_BF16, 0);
    else if (p->output.column_major)
        store_boxes(p, consumer, place, sums, boxes, ELEMENT_FP16, 1);
    else
        store_boxes(p, consumer, place, sums, boxes, ELEMENT_FP16, 0);
}

/*
 * Writes `count` of a thread's values, a constant, as floats in the lines of D. `pitch` is a line's
 * length plus STRIP_PADDING.
 */
DEVICE void stage_floats(uint32_t buffer, uint32_t pitch, int column_major, const float *values,
                         int count) {
    const uint32_t thread = consumer_thread();
    if (column_major) {
        UNROLL for (int i = 0; i < count; i++)
            shared_store(buffer + 4 * (sum_column(thread, i) * pitch + sum_row(thread, i)),
                         float_bits(values[i]));
    } else {
        UNROLL for (int i = 0; i < count; i += 2)
            shared_store2(buffer + 4 * (sum_row(thread, i) * pitch + sum_column(thread, i)),
                          float_bits(values[i]), float_bits(values[i + 1]));
    }
}

/*
 * Stores a staged strip, `width` adjacent elements for each thread: 4 where D is aligned for that,
 * else 1. Either way a warp's stores are adjacent. `type` and `width` are constant.
 */
DEVICE void store_lines(const gemm_output *out, const output_window *window, uint32_t buffer,
                        int32_t type, int width) {
    const uint32_t pitch = out->column_major ? 64 + STRIP_PADDING : 32 + STRIP_PADDING;
    const uint32_t length_log2 = out->column_major ? 6 : 5;
    const int32_t position = (int32_t)(consumer_thread() * width & ((1U << length_log2) - 1));
    const int32_t line = (int32_t)(consumer_thread() * width >> length_log2);
    const int32_t line_step = 128 * width >> length_log2;
    const int32_t row = out->column_major ? position : line;
    const int32_t column = out->column_major ? line : position;
    const int32_t lines_left = !is_inside(window, row, column) ? 0
                               : out->column_major             ? window->columns - line
                                                               : window->rows - line;
    const int64_t step_bytes =
        line_step * (out->column_major ? out->d.column_bytes : out->d.row_bytes);
    uint64_t address = element_address(&out->d, window, row, column);

    uint32_t words[STRIP_SUMS];
    UNROLL for (int i = 0; i < STRIP_SUMS / width; i++) {
        const uint32_t from = buffer + 4 * ((line + i * line_step) * pitch + position);
        if (width == 4)
            shared_load4(from, words + i * width);
        else
            words[i] = shared_load(from);
    }
    UNROLL for (int i = 0; i < STRIP_SUMS / width; i++) {
        float values[4];
        UNROLL for (int j = 0; j < width; j++) values[j] = float_from_bits(words[i * width + j]);
        if (i * line_step < lines_left && width == 4)
            store_quad(type, address, values);
        else if (i * line_step < lines_left)
            store_element(type, address, values[0]);
        address += step_bytes;
    }
}

DEVICE void store_strip(const gemm_output *out, const output_window *window, uint32_t buffer) {
    if (out->quads_aligned)
        store_lines(out, window, buffer, out->d.type, 4);
    else if (out->d.type == ELEMENT_BF16)
        store_lines(out, window, buffer, ELEMENT_BF16, 1);
    else if (out->d.type == ELEMENT_FP16)
        store_lines(out, window, buffer, ELEMENT_FP16, 1);
    else
        store_lines(out, window, buffer, ELEMENT_FP32, 1);
}

/* Registers cannot be indexed, so the loop over strips picks each one's sums by a branch. */
DEVICE void scale_strip(const float sums[SUMS], uint32_t strip, float scale,
                        float values[STRIP_SUMS]) {
    UNROLL for (int i = 0; i < STRIP_SUMS; i++) values[i] = 0;
    UNROLL for (uint32_t candidate = 0; candidate < BLOCKS * STRIPS; candidate++) {
        if (candidate != strip)
            continue;
        const uint32_t first = candidate % STRIPS * STRIP_SUMS;
        UNROLL for (uint32_t i = 0; i < STRIP_SUMS; i++) {
            if (first + i < BLOCK_SUMS)
                values[i] =
                    float_multiply(scale, sums[candidate / STRIPS * BLOCK_SUMS + first + i]);
        }
    }
}

/* The general path: any output type, alignment and strides. */
DEVICE void store_in_strips(const gemm_parameters *p, uint32_t consumer, group_place place,
                            const float sums[SUMS]) {
    const gemm_output *out = &p->output;
    const uint32_t buffer = staging_address(p, consumer);
    NO_UNROLL for (uint32_t strip = 0; strip < BLOCKS * STRIPS; strip++) {
        const uint32_t row = (first_block(consumer) + strip / STRIPS) * 64;
        const int32_t column = (int32_t)(strip % STRIPS * 32);
        output_window window = window_at(out, (int64_t)place.row * TILE_M + row,
                                         (int64_t)place.column * TILE_N + column, place.batch);
        const int32_t width = TILE_N - column < 32 ? TILE_N - column : 32;
        window.rows = window.rows < 64 ? window.rows : 64;
        window.columns = window.columns < width ? window.columns : width;
        if (window.rows == 0 || window.columns == 0)
            continue;

        float values[STRIP_SUMS];
        scale_strip(sums, strip, p->store_scale, values);

        /* Everyone has read the previous strip out of the buffer. */
        sync_consumer(consumer);
        if (out->column_major)
            stage_floats(buffer, 64 + STRIP_PADDING, 1, values, STRIP_SUMS);
        else
            stage_floats(buffer, 32 + STRIP_PADDING, 0, values, STRIP_SUMS);
        /* The whole strip is there. */
        sync_consumer(consumer);
        store_strip(out, &window, buffer);
    }
}

#endif
