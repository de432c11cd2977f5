/* The logarithm of the model's error is a Gaussian process: a sum of one effect for each trait. */
#include "tune/order.h"

#include <math.h>
#include <stdlib.h>

enum {
    TAKEN_AS_RANKED = 12
};

/* How many standard deviations of luck a solution is granted: to go next, and to go at all. */
static const double optimism = 1.5;
static const double last_hope = 3.5;

static const double timing_variance = 0.01 * 0.01;

typedef struct estimate {
    double log_seconds;
    double variance;
    bool taken;
} estimate;

struct tuning_order {
    const brim_gemm_solution *solutions;
    int count;
    int given;
    int learnt;
    estimate *estimates;
    float *factors[MAX_TIMED_SOLUTIONS]; /* columns of the covariance's Cholesky factor */
};

/* Each effect's standard deviation is its rough share of the model's errors on an H100. */
static double covariance(const brim_gemm_solution *a, const brim_gemm_solution *b) {
    bool kernel = a->kernel == b->kernel && a->swapped == b->swapped && a->tile_m == b->tile_m &&
                  a->tile_n == b->tile_n;
    bool cluster = a->cluster_m == b->cluster_m && a->cluster_n == b->cluster_n;
    bool loads = a->stages == b->stages && a->pack_a == b->pack_a && a->pack_b == b->pack_b;
    bool sharing = a->schedule == b->schedule && a->fixup == b->fixup;
    bool cuts = sharing && a->splits == b->splits && a->split_tiles == b->split_tiles;
    return 0.5 * 0.5 + 0.03 * 0.03 * (a->swapped == b->swapped) + 0.05 * 0.05 * kernel +
           0.03 * 0.03 * cluster + 0.03 * 0.03 * (kernel && cluster) +
           0.03 * 0.03 * (kernel && loads) + 0.04 * 0.04 * sharing + 0.03 * 0.03 * cuts +
           0.02 * 0.02 * (a->launch == b->launch) +
           0.03 * 0.03 * (kernel && cluster && loads && cuts) + 0.015 * 0.015 * (a == b);
}

tuning_order *brim_order_create(const brim_gemm_solution *solutions, int count) {
    tuning_order *order = brim_allocate(1, sizeof *order);
    order->solutions = solutions;
    order->count = count;
    order->estimates = brim_allocate((size_t)count, sizeof(estimate));
    for (int rank = 0; rank < count; rank++)
        order->estimates[rank] = (estimate){log(solutions[rank].predicted_seconds),
                                            covariance(&solutions[rank], &solutions[rank]), false};
    return order;
}

void brim_order_free(tuning_order *order) {
    for (int index = 0; index < order->learnt; index++)
        free(order->factors[index]);
    free(order->estimates);
    free(order);
}

int brim_order_next(tuning_order *order, double best_seconds, double *likely_seconds) {
    double log_best = log(best_seconds);
    double least = INFINITY;
    int next = -1;
    for (int rank = 0; rank < order->count && order->given < MAX_TIMED_SOLUTIONS; rank++) {
        const estimate *own = &order->estimates[rank];
        double deviation = sqrt(fmax(own->variance, 0));
        double score =
            order->given < TAKEN_AS_RANKED ? rank : own->log_seconds - optimism * deviation;
        if (!own->taken && score < least && own->log_seconds - last_hope * deviation < log_best) {
            least = score;
            next = rank;
        }
    }
    if (next >= 0) {
        order->estimates[next].taken = true;
        order->given++;
        *likely_seconds = exp(order->estimates[next].log_seconds);
    }
    return next;
}

void brim_order_learn(tuning_order *order, int rank, double seconds) {
    float *column = brim_allocate((size_t)order->count, sizeof *column);
    for (int other = 0; other < order->count; other++)
        column[other] = (float)covariance(&order->solutions[other], &order->solutions[rank]);
    for (int index = 0; index < order->learnt; index++) {
        const float *earlier = order->factors[index];
        float weight = earlier[rank];
        for (int other = 0; other < order->count; other++)
            column[other] -= weight * earlier[other];
    }
    double scale = 1 / sqrt(fmax(column[rank], 0) + timing_variance);
    double surprise = (log(seconds) - order->estimates[rank].log_seconds) * scale;
    for (int other = 0; other < order->count; other++) {
        column[other] *= (float)scale;
        order->estimates[other].log_seconds += column[other] * surprise;
        order->estimates[other].variance -= column[other] * column[other];
    }
    order->factors[order->learnt++] = column;
}
