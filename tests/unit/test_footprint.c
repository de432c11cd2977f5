/* Overlap between strided operands, against marking every byte. */
#include "gemm/footprint.h"
#include "harness.h"

#include <string.h>

enum {
    ARENA_BYTES = 4096
};

typedef struct matrix {
    brim_matrix_layout layout;
    int64_t rows, columns, batch_count;
} matrix;

static footprint footprint_of(matrix m) {
    footprint shape;
    CHECK(brim_footprint_of_matrix(&m.layout, m.rows, m.columns, m.batch_count, &shape));
    return shape;
}

static matrix random_matrix(uint64_t *seed) {
    matrix m = {.layout.type = test_random(seed) % 2 ? BRIM_TYPE_FP16 : BRIM_TYPE_FP32};
    m.layout.row_stride = test_random_between(seed, -5, 5);
    m.layout.column_stride = test_random_between(seed, -14, 14);
    m.layout.batch_stride = test_random_between(seed, -40, 40);
    m.rows = test_random_between(seed, 0, 4);
    m.columns = test_random_between(seed, 1, 4);
    m.batch_count = test_random_between(seed, 1, 3);
    return m;
}

/* Marks the matrix's bytes, and says whether any already had one of the marks in `clash`. */
static bool mark(matrix m, char *origin, char own, char clash) {
    const int64_t element_bytes = brim_type_bytes(m.layout.type);
    bool clashed = false;
    for (int64_t i = 0; i < m.batch_count * m.rows * m.columns; i++) {
        const int64_t element = i % m.rows * m.layout.row_stride +
                                i / m.rows % m.columns * m.layout.column_stride +
                                i / m.rows / m.columns * m.layout.batch_stride;
        for (int64_t byte = element * element_bytes; byte < (element + 1) * element_bytes; byte++) {
            clashed |= (origin[byte] & clash) != 0;
            origin[byte] = (char)(origin[byte] | own);
        }
    }
    return clashed;
}

TEST(small_layouts_are_decided_exactly) {
    static char arena[ARENA_BYTES];
    uint64_t seed = 1;
    for (int i = 0; i < 100000; i++) {
        test_context("draw %d", i);
        const matrix first = random_matrix(&seed);
        const matrix second = random_matrix(&seed);
        const footprint first_shape = footprint_of(first);
        const footprint second_shape = footprint_of(second);
        char *here = arena + ARENA_BYTES / 2;
        char *there = here + 2 * test_random_between(&seed, -80, 80);
        memset(arena, 0, sizeof arena);
        CHECK_EQUAL(brim_footprint_overlaps_itself(&first_shape), mark(first, here, 1, 1));
        CHECK_EQUAL(footprints_overlap(&first_shape, here, &second_shape, there),
                    mark(second, there, 2, 1));
    }
}

static bool blocks_overlap(int64_t row, int64_t column, int64_t step) {
    const int64_t leading = 100003;
    const brim_matrix_layout layout = {BRIM_TYPE_FP64, 0, step, leading, leading * leading};
    const footprint block = footprint_of((matrix){layout, 20000, 30000, 1000});
    const uintptr_t origin = UINT64_C(1) << 40;
    return footprints_overlap(&block, (void *)origin, &block,
                              (void *)(origin + 8 * (row + column * leading)));
}

TEST(large_blocks_of_one_array_are_decided_exactly) {
    CHECK(!blocks_overlap(20000, 0, 1));
    CHECK(!blocks_overlap(-20000, 7, 1));
    CHECK(!blocks_overlap(5, 30000, 1));
    CHECK(!blocks_overlap(1, 0, 2));
    CHECK(blocks_overlap(19999, 0, 1));
    CHECK(blocks_overlap(19999, 29999, 1));
    CHECK(blocks_overlap(-19999, 29999, 1));
    CHECK(blocks_overlap(2, -5, 2));
}

TEST(large_layouts_that_overlap_themselves_are_found) {
    const int64_t side = 1000000;
    footprint shape = footprint_of((matrix){{BRIM_TYPE_FP32, 0, 1, side - 1, 0}, side, side, 1});
    CHECK(brim_footprint_overlaps_itself(&shape));
    shape = footprint_of((matrix){{BRIM_TYPE_FP32, 0, 1, side * 2, side - 1}, side, side, 2});
    CHECK(brim_footprint_overlaps_itself(&shape));
    shape = footprint_of((matrix){{BRIM_TYPE_FP32, 0, 1, side * 2, side}, side, side, 2});
    CHECK(!brim_footprint_overlaps_itself(&shape));
    shape = footprint_of((matrix){{BRIM_TYPE_FP32, 0, side + 1, side, 0}, side, side, 1});
    CHECK(!brim_footprint_overlaps_itself(&shape));
}

TEST(spans_past_the_limit_are_refused) {
    footprint shape;
    brim_matrix_layout layout = {BRIM_TYPE_FP32, 0, 1, INT64_MIN, INT64_MAX};
    CHECK(brim_footprint_of_matrix(&layout, 4, 1, 1, &shape));
    CHECK_EQUAL(shape.span_bytes, 16);
    CHECK(!brim_footprint_of_matrix(&layout, 4, 2, 1, &shape));
    CHECK(!brim_footprint_of_matrix(&layout, 4, 1, 2, &shape));
    layout.column_stride = FOOTPRINT_SPAN_LIMIT_BYTES / 4 - 4;
    CHECK(brim_footprint_of_matrix(&layout, 3, 2, 1, &shape));
    CHECK(!brim_footprint_of_matrix(&layout, 4, 2, 1, &shape));
}
