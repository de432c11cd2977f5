/*
 * The epilogue phase: a consumer finishes its sums in their registers, with the arithmetic of
 * epilogue.h. What that will read is asked for before the main loop, which hides the wait.
 */
#ifndef BRIM_GEMM_CUDA_KERNELS_TILE_EPILOGUE_H
#define BRIM_GEMM_CUDA_KERNELS_TILE_EPILOGUE_H

#include "gemm/cuda/kernels/store.h"

enum {
    BIAS_WORDS = (TILE_N + 127) / 128,
    /* How many values are worked on at once, in the registers that the sums leave free. */
    ADDENDS_IN_FLIGHT = SPARE_REGISTERS < 80 ? 16 : 32,
    GELU_VALUES = SPARE_REGISTERS < 80 ? 8 : 16,
    PADDED_SUMS = (SUMS + GELU_VALUES - 1) / GELU_VALUES * GELU_VALUES,
};

/* A consumer's part of the output, from one of its blocks on. */
DEVICE output_window own_window(const gemm_parameters *p, uint32_t consumer, group_place place,
                                int block) {
    output_window window =
        window_at(&p->output, (int64_t)place.row * TILE_M + (first_block(consumer) + block) * 64,
                  (int64_t)place.column * TILE_N, place.batch);
    window.rows = clamp_count(window.rows, (BLOCKS - block) * 64);
    window.columns = clamp_count(window.columns, TILE_N);
    return window;
}

/* Asks for every 128 bytes of each line, and for its end. */
DEVICE void prefetch_matrix(const strided_matrix *matrix, const output_window *window) {
    const int32_t element_bytes = matrix->type == ELEMENT_FP32 ? 4 : 2;
    const int by_columns = matrix->row_bytes == element_bytes;
    const int32_t lines = by_columns ? window->columns : window->rows;
    const int32_t length = by_columns ? window->rows : window->columns;
    const int32_t step = LINE_BYTES / element_bytes;
    NO_UNROLL for (int32_t line = (int32_t)consumer_thread(); line < lines && length > 0;
                   line += 128) {
        NO_UNROLL for (int32_t next = 0; next < length + step; next += step) {
            const int32_t position = next < length ? next : length - 1;
            prefetch_line_to_l2(element_address(matrix, window, by_columns ? position : line,
                                                by_columns ? line : position));
        }
    }
}

/* Each thread loads its elements of a bias vector into `bias`. */
DEVICE void prepare_epilogue(const gemm_parameters *p, uint32_t consumer, group_place place,
                             uint32_t bias[BIAS_WORDS]) {
    const output_window window = own_window(p, consumer, place, 0);
    NO_UNROLL for (int32_t i = 0; i < p->matrix_addends; i++)
        prefetch_matrix(&p->output.addends[i], &window);
    if (p->matrix_addends == p->output.addend_count)
        return;
    const strided_matrix *vector = &p->output.addends[p->matrix_addends];
    const int by_rows = vector->column_bytes == 0;
    UNROLL for (int i = 0; i < BIAS_WORDS; i++) {
        const int32_t own = (int32_t)consumer_thread() + 128 * i;
        bias[i] = load_addend(vector, &window, by_rows ? own : 0, by_rows ? 0 : own);
    }
}

DEVICE uint32_t at_most(int32_t index, int32_t last) {
    return (uint32_t)(index < last ? index : last);
}

/* Sums outside the output take an element at its edge, so no load needs a branch. `wide` is
 * constant. */
DEVICE void add_to_block(const strided_matrix *addend, const output_window *window, int wide,
                         float sums[BLOCK_SUMS]) {
    uint64_t rows[2];
    UNROLL for (int i = 0; i < 2; i++) rows[i] = element_address(
        addend, window, (int32_t)at_most(sum_row(consumer_thread(), 2 * i), window->rows - 1), 0);
    UNROLL for (int first = 0; first < BLOCK_SUMS; first += ADDENDS_IN_FLIGHT) {
        /* This branch also keeps the assembler from starting so many loads that it spills. */
        if (sum_column(0, first) >= window->columns)
            break;
        const uint32_t thread = consumer_thread();
        uint32_t words[ADDENDS_IN_FLIGHT];
        UNROLL for (int i = 0; i < ADDENDS_IN_FLIGHT && first + i < BLOCK_SUMS; i++) {
            const uint64_t address =
                rows[i / 2 % 2] + at_most(sum_column(thread, first + i), window->columns - 1) *
                                      (uint64_t)addend->column_bytes;
            words[i] = wide ? global_load(address) : global_load_half(address);
        }
        UNROLL for (int i = 0; i < ADDENDS_IN_FLIGHT && first + i < BLOCK_SUMS; i++) {
            const float value = wide ? float_from_bits(words[i])
                                     : half_value(addend->type == ELEMENT_FP16, words[i]);
            sums[first + i] = float_multiply_add(addend->scale, value, sums[first + i]);
        }
    }
}

DEVICE void add_to_tile(const gemm_parameters *p, const strided_matrix *addend, uint32_t consumer,
                        group_place place, float sums[SUMS]) {
    UNROLL for (int block = 0; block < BLOCKS; block++) {
        const output_window window = own_window(p, consumer, place, block);
        if (window.rows == 0 || window.columns == 0)
            continue;
        if (addend->type == ELEMENT_FP32)
            add_to_block(addend, &window, 1, sums + block * BLOCK_SUMS);
        else
            add_to_block(addend, &window, 0, sums + block * BLOCK_SUMS);
    }
}

DEVICE void add_to_rows(uint32_t buffer, const uint32_t words[BIAS_WORDS], int32_t type,
                        uint32_t consumer, float sums[SUMS]) {
    const uint32_t thread = consumer_thread();
    shared_store(buffer + 4 * thread, float_bits(addend_value(type, words[0])));
    sync_consumer(consumer); /* the whole bias is there */
    UNROLL for (int block = 0; block < BLOCKS; block++) {
        const uint32_t from = buffer + 4 * (64 * block + sum_row(thread, 0));
        const uint32_t pair[2] = {shared_load(from), shared_load(from + 4 * sum_row(0, 2))};
        UNROLL for (int i = 0; i < BLOCK_SUMS; i++) sums[block * BLOCK_SUMS + i] =
            float_add(sums[block * BLOCK_SUMS + i], float_from_bits(pair[i / 2 % 2]));
    }
}

/* Of every 16 columns a thread has four, which are staged side by side. */
DEVICE void add_to_columns(uint32_t buffer, const uint32_t words[BIAS_WORDS], int32_t type,
                           uint32_t consumer, float sums[SUMS]) {
    const uint32_t thread = consumer_thread();
    const uint32_t position = (thread & ~14U) | (thread & 6) << 1 | (thread & 8) >> 2;
    UNROLL for (int i = 0; i < BIAS_WORDS; i++)
        shared_store(buffer + 4 * (position + 128 * i), float_bits(addend_value(type, words[i])));
    sync_consumer(consumer); /* the whole bias is there */
    UNROLL for (int first = 0; first < BLOCK_SUMS; first += 8) {
        uint32_t quad[4];
        shared_load4(buffer + 8 * first + 16 * (thread % 4), quad);
        UNROLL for (int i = 0; i < 8 * BLOCKS; i++) {
            const int sum = i / 8 * BLOCK_SUMS + first + i % 8;
            if (first + i % 8 < BLOCK_SUMS)
                sums[sum] = float_add(sums[sum], float_from_bits(quad[i % 8 / 4 * 2 + i % 2]));
        }
    }
}

DEVICE void add_bias(const gemm_parameters *p, uint32_t consumer, const uint32_t words[BIAS_WORDS],
                     float sums[SUMS]) {
    const strided_matrix *bias = &p->output.addends[p->matrix_addends];
    const uint32_t buffer = staging_address(p, consumer);
    if (consumer_thread() == 0)
        tma_wait_for_store_reads(0);
    sync_consumer(consumer); /* the previous tile has left the buffer */
    if (bias->column_bytes == 0)
        add_to_rows(buffer, words, bias->type, consumer, sums);
    else
        add_to_columns(buffer, words, bias->type, consumer, sums);
    sync_consumer(consumer); /* everyone has read the bias, so the store may use the buffer */
}

DEVICE void activate_tile(int32_t activation, float sums[SUMS]) {
    if (activation == ACTIVATION_RELU) {
        rectify(SUMS, sums);
    } else if (activation == ACTIVATION_GELU) {
        float padded[PADDED_SUMS];
        UNROLL for (int i = 0; i < PADDED_SUMS; i++) padded[i] = i < SUMS ? sums[i] : 0;
        apply_gelu(PADDED_SUMS, GELU_VALUES, padded);
        UNROLL for (int i = 0; i < SUMS; i++) sums[i] = padded[i];
    } else if (activation != ACTIVATION_NONE) {
        apply_gate(activation, SUMS, sums);
    }
}

DEVICE void apply_tile_epilogue(const gemm_parameters *p, uint32_t consumer, group_place place,
                                const uint32_t bias[BIAS_WORDS], float sums[SUMS]) {
    UNROLL for (int i = 0; i < SUMS; i++) sums[i] = float_multiply(p->output.d.scale, sums[i]);
    NO_UNROLL for (int32_t i = 0; i < p->matrix_addends; i++)
        add_to_tile(p, &p->output.addends[i], consumer, place, sums);
    if (p->matrix_addends < p->output.addend_count)
        add_bias(p, consumer, bias, sums);
    activate_tile(p->output.activation, sums);
}

#endif
