/* Tuning one shape, on the benchmark's scratch memory. */
#ifndef BRIM_CLI_TUNE_CONTEST_H
#define BRIM_CLI_TUNE_CONTEST_H

#include "bench/measure.h"

typedef enum tuning_outcome {
    OUTCOME_NO_TIME,
    OUTCOME_RECORDED_BEFORE,
    OUTCOME_DEFAULT_KEPT,
    OUTCOME_IMPROVED,
    OUTCOME_FAILED,
    OUTCOME_COUNT,
} tuning_outcome;

typedef struct tuned_shape {
    tuning_outcome outcome;
    brim_gemm_solution solution; /* zero if there is none */
    double seconds;              /* these two are NaN if they are not known */
    double default_seconds;
    double spent_seconds;
    int timed;
    int failures; /* solutions that were wrong or did not run */
} tuned_shape;

/* What the briefest tuning of a shape would take, if the cost model is right. */
double brim_least_tuning_seconds(const bench_setup *bench, const bench_rig *rig,
                                 const cli_shape *shape);

/* It aims to take `share_seconds`, and starts only if it can be done in `most_seconds`. */
tuned_shape brim_tune_shape(const bench_setup *bench, const cli_shape *shape, double share_seconds,
                            double most_seconds);

#endif
