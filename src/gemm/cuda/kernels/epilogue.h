/* From finished sums to elements of D. Every path shares this arithmetic, and so gives the same
 * bits. */
#ifndef BRIM_GEMM_CUDA_KERNELS_EPILOGUE_H
#define BRIM_GEMM_CUDA_KERNELS_EPILOGUE_H

#include "gemm/cuda/kernels/parameters.h"
#include "runtime/cuda/kernels/counts.h"
#include "runtime/cuda/kernels/primitives.h"

enum {
    MAX_EPILOGUE_VALUES = 16
};

/* A part of the output. Its elements are counted from its corner, in 32 bits. */
typedef struct output_window {
    int64_t row;
    int64_t column;
    int64_t batch;
    int32_t rows; /* how many of each lie inside the output; may be 0 or less */
    int32_t columns;
} output_window;

DEVICE int32_t count_inside(int64_t first, int64_t size) {
    return clamp_count(size - first, 1 << 30);
}

DEVICE output_window window_at(const gemm_output *out, int64_t row, int64_t column, int64_t batch) {
    const output_window window = {row, column, batch, count_inside(row, out->rows),
                                  count_inside(column, out->columns)};
    return window;
}

DEVICE int is_inside(const output_window *window, int32_t row, int32_t column) {
    return row < window->rows && column < window->columns;
}

DEVICE uint64_t element_address(const strided_matrix *matrix, const output_window *window,
                                int32_t row, int32_t column) {
    const uint64_t corner = matrix->address + window->batch * matrix->batch_bytes +
                            window->row * matrix->row_bytes + window->column * matrix->column_bytes;
    return corner + (uint32_t)row * (uint64_t)matrix->row_bytes +
           (uint32_t)column * (uint64_t)matrix->column_bytes;
}

/* An element's bits, or zero outside the output. */
DEVICE uint32_t load_addend(const strided_matrix *addend, const output_window *window, int32_t row,
                            int32_t column) {
    const uint64_t address = element_address(addend, window, row, column);
    uint32_t word = 0;
    if (is_inside(window, row, column))
        word = addend->type == ELEMENT_FP32 ? global_load(address) : global_load_half(address);
    return word;
}

DEVICE float half_value(int is_fp16, uint32_t half) {
    return is_fp16 ? float_from_fp16(half) : float_from_bits(half << 16);
}

DEVICE float addend_value(int32_t type, uint32_t word) {
    return type == ELEMENT_FP32 ? float_from_bits(word) : half_value(type == ELEMENT_FP16, word);
}

/* All loads start before the first is used. */
DEVICE void add_matrix(const strided_matrix *addend, const output_window *window,
                       const int32_t *rows, const int32_t *columns, int count, float *values) {
    uint32_t words[MAX_EPILOGUE_VALUES];
    UNROLL for (int i = 0; i < count; i++) words[i] =
        load_addend(addend, window, rows[i], columns[i]);
    UNROLL for (int i = 0; i < count; i++) values[i] =
        float_multiply_add(addend->scale, addend_value(addend->type, words[i]), values[i]);
}

DEVICE void rectify(int count, float *values) {
    UNROLL for (int i = 0; i < count; i++) values[i] = values[i] < 0 ? 0 : values[i];
}

DEVICE float gelu(float x) {
    const float half = float_multiply(0.5F, x);
    return float_multiply_add(half, float_erf(float_multiply(x, 0.70710678F)), half);
}

/* It is long, so the values rotate through a loop, `step` at a time. That divides `count`. */
DEVICE void apply_gelu(int count, int step, float *values) {
    NO_UNROLL for (int done = 0; done < count; done += step) {
        float first[MAX_EPILOGUE_VALUES];
        UNROLL for (int i = 0; i < step; i++) first[i] = gelu(values[i]);
        UNROLL for (int i = 0; i < count; i++) values[i] =
            i + step < count ? values[i + step] : first[i + step - count];
    }
}

/* x / (1 + 2^(x * (linear + cubic * x^2))): SiLU, and GELU in its tanh form. */
DEVICE void apply_gate(int32_t activation, int count, float *values) {
    /* The tiny cubic term of SiLU changes no finite result, and keeps 0 * inf out of it. */
    const float linear = activation == ACTIVATION_SILU ? -1.44269504F : -2.30220820F;
    const float cubic = activation == ACTIVATION_SILU ? -1e-37F : -0.102943240F;
    UNROLL for (int i = 0; i < count; i++) {
        const float x = values[i];
        const float gate =
            float_multiply(x, float_multiply_add(float_multiply(cubic, x), x, linear));
        values[i] = float_multiply(x, float_reciprocal(float_add(1.0F, float_exp2(gate))));
    }
}

/* Finishes `count` values, a constant, that alpha has already scaled. */
DEVICE void apply_epilogue(const gemm_output *out, const output_window *window, const int32_t *rows,
                           const int32_t *columns, int count, float *values) {
    NO_UNROLL for (int32_t i = 0; i < out->addend_count; i++)
        add_matrix(&out->addends[i], window, rows, columns, count, values);
    if (out->activation == ACTIVATION_NONE)
        return;
    if (out->activation == ACTIVATION_RELU)
        rectify(count, values);
    else if (out->activation == ACTIVATION_GELU)
        apply_gelu(count, count < 4 ? count : 4, values);
    else
        apply_gate(out->activation, count, values);
}

DEVICE uint32_t pack_pair(int32_t type, float first, float second) {
    return type == ELEMENT_BF16 ? pack_bf16(first, second) : pack_fp16(first, second);
}

DEVICE void store_element(int32_t type, uint64_t address, float value) {
    if (type == ELEMENT_FP32)
        global_store(address, float_bits(value));
    else
        global_store_half(address, pack_pair(type, value, 0));
}

/* Four adjacent elements, at an address aligned to them all. */
DEVICE void store_quad(int32_t type, uint64_t address, const float values[4]) {
    if (type == ELEMENT_FP32) {
        const uint32_t words[4] = {float_bits(values[0]), float_bits(values[1]),
                                   float_bits(values[2]), float_bits(values[3])};
        global_store4(address, words);
    } else {
        global_store2(address, pack_pair(type, values[0], values[1]),
                      pack_pair(type, values[2], values[3]));
    }
}

DEVICE void store_elements(const gemm_output *out, const output_window *window, const int32_t *rows,
                           const int32_t *columns, int count, const float *values) {
    UNROLL for (int i = 0; i < count; i++) {
        if (is_inside(window, rows[i], columns[i]))
            store_element(out->d.type, element_address(&out->d, window, rows[i], columns[i]),
                          values[i]);
    }
}

/* Where sum `i` of a thread of a warpgroup lies in its block of 64 rows, as wgmma leaves it. */
DEVICE int32_t sum_row(uint32_t thread, int i) {
    return (int32_t)(thread / 32 * 16 + thread % 32 / 4) + i / 2 % 2 * 8;
}

DEVICE int32_t sum_column(uint32_t thread, int i) {
    return (int32_t)(thread % 4 * 2) + i / 4 * 8 + i % 2;
}

/* Four sums as wgmma leaves them, from the first on: two adjacent ones in two rows. */
DEVICE void store_pairs(const gemm_output *out, const output_window *window, int32_t row,
                        int32_t column, const float values[4]) {
    uint64_t address = element_address(&out->d, window, row, column);
    const int is_fp32 = out->d.type == ELEMENT_FP32;
    const int together = out->quads_aligned && !out->column_major;
    UNROLL for (int i = 0; i < 4; i += 2, address += 8 * out->d.row_bytes) {
        const uint32_t pair = pack_pair(out->d.type, values[i], values[i + 1]);
        const int first = is_inside(window, row + 4 * i, column);
        const int second = is_inside(window, row + 4 * i, column + 1);
        if (first && together && is_fp32)
            global_store2(address, float_bits(values[i]), float_bits(values[i + 1]));
        if (first && together != is_fp32)
            global_store(address, is_fp32 ? float_bits(values[i]) : pair);
        if (first && !together && !is_fp32)
            global_store_half(address, pair);
        if (second && !together && is_fp32)
            global_store(address + out->d.column_bytes, float_bits(values[i + 1]));
        if (second && !together && !is_fp32)
            global_store_half(address + out->d.column_bytes, pair >> 16);
    }
}

/*
 * Finishes and stores what `thread` of a warpgroup holds of `count` cells of 64 x 8, a constant up
 * to 4, whose corners are given.
 */
DEVICE void finish_quads(const gemm_output *out, const output_window *window,
                         const int32_t *cell_rows, const int32_t *cell_columns, uint32_t thread,
                         int count, float *values) {
    int32_t rows[MAX_EPILOGUE_VALUES];
    int32_t columns[MAX_EPILOGUE_VALUES];
    UNROLL for (int i = 0; i < 4 * count; i++) {
        rows[i] = cell_rows[i / 4] + sum_row(thread, i % 4);
        columns[i] = cell_columns[i / 4] + sum_column(thread, i % 4);
        values[i] = float_multiply(out->d.scale, values[i]);
    }
    apply_epilogue(out, window, rows, columns, 4 * count, values);
    UNROLL for (int i = 0; i < 4 * count; i += 4)
        store_pairs(out, window, rows[i], columns[i], values + i);
}

#endif
