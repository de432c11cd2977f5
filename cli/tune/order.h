/*
 * The order in which to time a shape's solutions. It starts as the cost model's, and is then
 * corrected by the model's errors so far, since solutions that are alike err alike.
 */
#ifndef BRIM_CLI_TUNE_ORDER_H
#define BRIM_CLI_TUNE_ORDER_H

#include "common.h"

enum {
    MAX_TIMED_SOLUTIONS = 512
};

typedef struct tuning_order tuning_order;

/* The solutions are ranked, and must outlive it. */
tuning_order *brim_order_create(const brim_gemm_solution *solutions, int count);
void brim_order_free(tuning_order *order);

/* The rank to time next and its likely time; -1 if none is left that may beat `best_seconds`. */
int brim_order_next(tuning_order *order, double best_seconds, double *likely_seconds);

/* Takes the time of a rank that it gave. */
void brim_order_learn(tuning_order *order, int rank, double seconds);

#endif
