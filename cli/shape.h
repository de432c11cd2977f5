/* Shapes, column-major as in BLAS, from the command line or from files. */
#ifndef BRIM_CLI_SHAPE_H
#define BRIM_CLI_SHAPE_H

#include "options.h"

#define MAX_SHAPE_SIZE INT32_MAX

typedef struct cli_shape {
    char *name; /* may be empty; NULL for a shape from the command line */
    int64_t m;
    int64_t n;
    int64_t k;
    bool trans_a;
    bool trans_b;
} cli_shape;

typedef struct cli_suite {
    const char *path; /* NULL for a shape from the command line */
    cli_shape *shapes;
    int count;
} cli_suite;

/* Both exit with a message that names the value and the rule. */
cli_shape brim_shape_from_arguments(const options *given);
cli_suite brim_read_shape_file(const char *path);

void brim_suite_free(cli_suite *suite);

/* Each matrix is dense, and the batches follow one another. */
brim_gemm_problem brim_shape_problem(const cli_shape *shape, const options *given);

/* "4096x128x1024 TN". */
short_text brim_shape_text(const cli_shape *shape);

#endif
