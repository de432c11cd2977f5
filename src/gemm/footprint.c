/*
 * Two strided operands share a byte exactly if a sum of strides times bounded indices can reach the
 * distance between them. This file poses that equation and searches it, largest stride first.
 */
#include "gemm/footprint.h"

#include "base/checked.h"

enum {
    MAX_TERMS = 2 * FOOTPRINT_AXES + 1,
    PLANNING_STEPS = 1 << 18, /* about a millisecond, and only for layouts that are not nested */
    RUNNING_STEPS = 1 << 8,
};

/* stride * x, for any x from 0 to last. */
typedef struct term {
    int64_t stride;
    int64_t last;
} term;

/* Terms by rising stride. */
typedef struct equation {
    term terms[MAX_TERMS];
    int64_t reach[MAX_TERMS + 1];   /* the largest sum of the first i terms */
    int64_t divisor[MAX_TERMS + 1]; /* divides every sum of the first i terms */
    int count;
    int steps_left;
} equation;

static int64_t greatest_common_divisor(int64_t a, int64_t b) {
    while (b != 0) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static void add_term(equation *sum, int64_t stride, int64_t last) {
    if (stride == 0 || last == 0)
        return;
    int place = sum->count++;
    for (; place > 0 && sum->terms[place - 1].stride > stride; place--)
        sum->terms[place] = sum->terms[place - 1];
    sum->terms[place] = (term){stride, last};
}

/* Folds each term into the one before it where that leaves no gap, as in a contiguous array. */
static void merge_terms(equation *sum) {
    int kept = 0;
    for (int i = 0; i < sum->count; i++) {
        const term next = sum->terms[i];
        term *previous = &sum->terms[kept > 0 ? kept - 1 : 0];
        const int64_t ratio = next.stride / previous->stride;
        if (kept > 0 && ratio * previous->stride == next.stride && ratio - 1 <= previous->last)
            previous->last += ratio * next.last;
        else
            sum->terms[kept++] = next;
    }
    sum->count = kept;
}

static bool search(equation *sum, int count, int64_t target) {
    if (target == 0)
        return true;
    if (count == 0 || target < 0 || target > sum->reach[count] || target % sum->divisor[count] != 0)
        return false;
    const term largest = sum->terms[count - 1];
    const int64_t most = target / largest.stride;
    for (int64_t x = most < largest.last ? most : largest.last; x >= 0; x--) {
        const int64_t rest = target - x * largest.stride;
        if (rest > sum->reach[count - 1] || sum->steps_left-- <= 0)
            return false;
        if (search(sum, count - 1, rest))
            return true;
    }
    return false;
}

static bool can_reach(equation *sum, int64_t target) {
    merge_terms(sum);
    for (int i = 0; i < sum->count; i++) {
        sum->reach[i + 1] = sum->reach[i] + sum->terms[i].stride * sum->terms[i].last;
        sum->divisor[i + 1] = greatest_common_divisor(sum->terms[i].stride, sum->divisor[i]);
    }
    return search(sum, sum->count, target);
}

bool brim_footprint_of_matrix(const brim_matrix_layout *layout, int64_t rows, int64_t columns,
                              int64_t batch_count, footprint *result) {
    const int64_t sizes[] = {rows, columns, batch_count};
    const int64_t strides[] = {layout->row_stride, layout->column_stride, layout->batch_stride};
    *result = (footprint){.element_bytes = brim_type_bytes(layout->type)};
    if (rows == 0 || columns == 0 || batch_count == 0)
        return true;
    result->span_bytes = result->element_bytes;
    for (int axis = 0; axis < FOOTPRINT_AXES; axis++) {
        if (sizes[axis] == 1)
            continue;
        const int64_t signed_bytes =
            strides[axis] < 0 ? -result->element_bytes : result->element_bytes;
        int64_t reach = 0;
        result->last_index[axis] = sizes[axis] - 1;
        if (!checked_multiply(strides[axis], signed_bytes, &result->stride_bytes[axis]) ||
            !checked_multiply(result->stride_bytes[axis], sizes[axis] - 1, &reach) ||
            reach >= FOOTPRINT_SPAN_LIMIT_BYTES - result->span_bytes)
            return false;
        result->span_bytes += reach;
        result->lowest_bytes -= strides[axis] < 0 ? reach : 0;
    }
    return true;
}

footprint brim_footprint_of_bytes(int64_t bytes) {
    const int64_t span =
        bytes < FOOTPRINT_SPAN_LIMIT_BYTES ? bytes : FOOTPRINT_SPAN_LIMIT_BYTES - 1;
    return (footprint){.span_bytes = span, .element_bytes = span};
}

bool brim_footprint_overlaps_itself(const footprint *shape) {
    equation axes = {0};
    int64_t elements = 1;
    for (int axis = 0; axis < FOOTPRINT_AXES; axis++) {
        if (shape->last_index[axis] > 0 && shape->stride_bytes[axis] == 0)
            return true;
        if (!checked_multiply(elements, shape->last_index[axis] + 1, &elements))
            return true;
        add_term(&axes, shape->stride_bytes[axis], shape->last_index[axis]);
    }
    if (axes.count > 0 && elements > shape->span_bytes / shape->element_bytes)
        return true;

    /* Two elements meet if some steps forwards along one axis are undone by steps, in either
     * direction, along the axes of smaller stride. */
    for (int leader = 1; leader < axes.count; leader++) {
        equation sum = {.steps_left = PLANNING_STEPS};
        int64_t target = -axes.terms[leader].stride;
        for (int i = 0; i < leader; i++) {
            add_term(&sum, axes.terms[i].stride, 2 * axes.terms[i].last);
            target += axes.terms[i].stride * axes.terms[i].last;
        }
        add_term(&sum, axes.terms[leader].stride, axes.terms[leader].last - 1);
        if (target >= 0 && can_reach(&sum, target))
            return true;
    }
    return false;
}

bool brim_footprints_interfere(const footprint *first, const footprint *second,
                               int64_t distance_bytes) {
    if (first->span_bytes == 0 || second->span_bytes == 0)
        return false;
    /* Count the first's bytes up from its lowest, and the second's down from its highest. */
    equation sum = {.steps_left = RUNNING_STEPS};
    add_term(&sum, 1, first->element_bytes - 1 + second->element_bytes - 1);
    for (int axis = 0; axis < FOOTPRINT_AXES; axis++) {
        add_term(&sum, first->stride_bytes[axis], first->last_index[axis]);
        add_term(&sum, second->stride_bytes[axis], second->last_index[axis]);
    }
    return can_reach(&sum, distance_bytes + second->span_bytes - 1);
}
