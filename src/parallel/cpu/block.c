/* Every machine that Brim runs on is little-endian, so an integer narrows to its first bytes. */
#include "parallel/cpu/block.h"

#include <string.h>

static void convert(cpu_conversion conversion, void *to, const void *from, int64_t count,
                    int32_t bytes) {
    if (conversion)
        conversion(to, from, count);
    else
        memcpy(to, from, (size_t)(count * bytes));
}

static void convert_results(const parallel_term *term, cpu_conversion conversion, char *to,
                            const char *from, int64_t count) {
    if (!parallel_is_indexed(term->op)) {
        convert(conversion, to, from, count, term->value_bytes);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        brim_indexed given;
        brim_indexed converted = {0};
        memcpy(&given, from + i * sizeof given, sizeof given);
        converted.index = given.index;
        convert(conversion, &converted.value, &given.value, 1, brim_type_bytes(term->accumulator));
        memcpy(to + i * sizeof given, &converted, sizeof converted);
    }
}

void brim_cpu_pack(const cpu_term *t, void *results, const void *values, int64_t count) {
    convert_results(t->term, t->narrow_result, results, values, count);
}

void brim_cpu_unpack(const cpu_term *t, void *values, const void *results, int64_t count) {
    convert_results(t->term, t->widen_result, values, results, count);
}

void brim_cpu_fold(const cpu_term *t, void *left, const void *right, int64_t rows, int64_t width) {
    if (t->builtin.fold) {
        t->builtin.fold(left, right, rows, width);
        return;
    }
    const int32_t bytes = t->term->value_bytes;
    for (const char *next = right; rows > 0; rows--)
        for (int64_t i = 0; i < width; i++, next += bytes)
            t->term->combine((char *)left + i * bytes, next);
}

static void fill_with_identity(const cpu_term *t, char *elements, int64_t count) {
    const size_t bytes = (size_t)t->term->input_bytes;
    const size_t total = (size_t)count * bytes;
    memcpy(elements,
           t->identity + (parallel_is_indexed(t->term->op) ? offsetof(brim_indexed, value) : 0),
           bytes);
    for (size_t done = bytes; done < total; done *= 2)
        memcpy(elements + done, elements, done < total - done ? done : total - done);
}

static const char *transform(const cpu_term *t, int64_t begin, int64_t count, char *elements) {
    const parallel_term *term = t->term;
    if (term->is_array && term->has_identity)
        fill_with_identity(t, elements, count * term->width);
    for (int64_t done = 0; done < count; done += t->group_size) {
        const int64_t end = count - done < t->group_size ? count : done + t->group_size;
        term->transform(elements + done * term->width * term->input_bytes, begin + done,
                        begin + end, t->arguments);
    }
    return elements;
}

static const char *attach_indices(const parallel_term *term, const cpu_block *block) {
    const size_t bytes = (size_t)brim_type_bytes(term->accumulator);
    const char *from = block->data;
    char *to = block->scratch->values;
    for (int64_t index = block->begin; index < block->begin + block->count; index++) {
        for (int32_t i = 0; i < term->width; i++, from += bytes, to += sizeof(brim_indexed)) {
            memcpy(to, &index, sizeof index);
            memcpy(to + offsetof(brim_indexed, value), from, bytes);
        }
    }
    return block->scratch->values;
}

cpu_block brim_cpu_block_load(const cpu_term *t, int64_t begin, int64_t count,
                              block_scratch *scratch) {
    const parallel_term *term = t->term;
    cpu_block block = {.begin = begin, .count = count, .scratch = scratch};
    block.data = term->has_transform ? transform(t, begin, count, scratch->transformed)
                                     : t->input + begin * term->width * term->input_bytes;
    if (t->widen_input && !t->widening_sum) {
        t->widen_input(scratch->widened, block.data, count * term->width);
        block.data = scratch->widened;
    }
    if (parallel_is_indexed(term->op) && term->width > 1)
        block.data = attach_indices(term, &block);
    return block;
}

void brim_cpu_block_reduce(const cpu_term *t, const cpu_block *block, void *value) {
    const parallel_term *term = t->term;
    if (t->widening_sum) {
        brim_indexed sum;
        t->widening_sum(&sum.value, block->data, block->count);
        memcpy(value, &sum.value, (size_t)term->value_bytes);
        return;
    }
    if (t->builtin.reduce && term->width == 1) {
        t->builtin.reduce(value, block->data, block->count);
        if (parallel_is_indexed(term->op))
            *(int64_t *)value += block->begin;
        return;
    }
    memcpy(value, block->data, term_bytes(term));
    brim_cpu_fold(t, value, block->data + term_bytes(term), block->count - 1, term->width);
}

/* `to` may be `from`. */
static void scan_in_turn(const cpu_term *t, char *to, const char *from, const cpu_block *block,
                         void *carry, bool started, bool exclusive) {
    const size_t bytes = term_bytes(t->term);
    for (int64_t i = 0; i < block->count; i++, to += bytes, from += bytes) {
        if (exclusive)
            memcpy(block->scratch->spare, carry, bytes);
        if (started || i > 0)
            brim_cpu_fold(t, carry, from, 1, t->term->width);
        else
            memcpy(carry, from, bytes);
        memcpy(to, exclusive ? block->scratch->spare : carry, bytes);
    }
}

void brim_cpu_block_scan(const cpu_term *t, const cpu_block *block, void *carry, bool started,
                         bool exclusive) {
    const parallel_term *term = t->term;
    const bool indexed = parallel_is_indexed(term->op);
    const bool packs = indexed || t->narrow_result;
    char *output = t->output + block->begin * term->width * term->output_bytes;
    char *to = packs ? block->scratch->values : output;
    if (t->builtin.scan && term->width == 1)
        t->builtin.scan(to, block->data, block->count, carry, exclusive);
    else
        scan_in_turn(t, to, indexed && term->width == 1 ? attach_indices(term, block) : block->data,
                     block, carry, started, exclusive);
    if (packs)
        brim_cpu_pack(t, output, to, block->count * term->width);
}
