#include "shape.h"

#include <inttypes.h>
#include <stdlib.h>

cli_shape brim_shape_from_arguments(const options *given) {
    if (given->argument_count != 3)
        brim_refuse("a shape is three sizes, M N K, but %d were given", given->argument_count);
    int64_t sizes[3];
    for (int axis = 0; axis < 3; axis++)
        if (!brim_parse_integer(given->arguments[axis], 1, MAX_SHAPE_SIZE, &sizes[axis]))
            brim_refuse("%c must be a whole number from 1 to %d, not \"%s\"", "MNK"[axis],
                        MAX_SHAPE_SIZE, given -> arguments[axis]);
    return (cli_shape){NULL, sizes[0], sizes[1], sizes[2], given->trans[0], given->trans[1]};
}

void brim_suite_free(cli_suite *suite) {
    for (int index = 0; index < suite->count; index++)
        free(suite->shapes[index].name);
    free(suite->shapes);
}

static brim_matrix_layout dense_layout(brim_type type, int64_t rows, int64_t columns,
                                       bool transposed, bool batched) {
    return (brim_matrix_layout){.type = type,
                                .row_stride = transposed ? columns : 1,
                                .column_stride = transposed ? 1 : rows,
                                .batch_stride = batched ? rows * columns : 0};
}

brim_gemm_problem brim_shape_problem(const cli_shape *shape, const options *given) {
    bool batched = given->batch > 1;
    brim_gemm_problem problem = {
        .struct_size = sizeof problem,
        .m = shape->m,
        .n = shape->n,
        .k = shape->k,
        .batch_count = batched ? given->batch : 1,
        .a = dense_layout(given->type, shape->m, shape->k, shape->trans_a, batched),
        .b = dense_layout(given->type, shape->k, shape->n, shape->trans_b, batched),
        .d = dense_layout(given->out_type, shape->m, shape->n, false, batched),
        .activation = given->activation,
        .invariant_axis = given->invariant,
    };
    if (given->bias)
        problem.bias = (brim_matrix_layout){.type = given->out_type,
                                            .row_stride = given->bias == BRIM_AXIS_M,
                                            .column_stride = given->bias == BRIM_AXIS_N};
    return problem;
}

short_text brim_shape_text(const cli_shape *shape) {
    short_text result;
    snprintf(result.text, sizeof result.text, "%" PRId64 "x%" PRId64 "x%" PRId64 " %c%c", shape->m,
             shape->n, shape->k, "NT"[shape->trans_a], "NT"[shape->trans_b]);
    return result;
}
