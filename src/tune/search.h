/*
 * A search that is fed one noisy cost at a time. Heats weed out candidates, one axis after another,
 * and the winner must then beat the default on fresh samples. It knows nothing but indices.
 */
#ifndef BRIM_TUNE_SEARCH_H
#define BRIM_TUNE_SEARCH_H

#include <stdbool.h>
#include <stdint.h>

enum {
    SEARCH_MAX_AXES = 16,
    SEARCH_DEFAULT = -1, /* the index of an axis's default, which need not be a candidate */
    SEARCH_NO_TURN = -1,
};

typedef struct search_axis {
    int64_t count;
    int64_t home; /* the candidate that is nearest to the default, or -1 */
    bool ordered; /* neighbours cost about the same */
} search_axis;

typedef struct search_point {
    int64_t index[SEARCH_MAX_AXES];
} search_point;

typedef struct search_result {
    search_point point;
    double cost;
    double default_cost;
} search_result;

typedef struct tuning_search tuning_search;

/* NULL if memory is short. Free it with free(). */
tuning_search *brim_search_create(const search_axis *axes, int32_t axis_count);

/* The next point to try; SEARCH_NO_TURN if it is over, or waits for costs. */
int32_t brim_search_take_turn(tuning_search *search, search_point *point);

/* Every turn needs one report. A cost of NaN gives the turn back. A win needs to save more than
 * `least_gain` of the default's cost. */
void brim_search_report(tuning_search *search, int32_t turn, double cost, double least_gain);

/* NULL until it is over. */
const search_result *brim_search_result(const tuning_search *search);

#endif
