/* The built-in tuner. It answers what a tool would be asked, and never waits for a device. */
#ifndef BRIM_TUNE_TUNER_H
#define BRIM_TUNE_TUNER_H

#include "runtime/marker.h"

#include <brim/tuning.h>

typedef struct tuner_question {
    const brim_variable_value *inputs; /* declared and clean, in the order of their names */
    int32_t input_count;
    brim_variable_value *outputs; /* the same, in any order; they hold the defaults */
    int32_t output_count;
    const brim_queue *queue;
    bool may_try;
    bool asker_records; /* the asker keeps records of its own kind */
} tuner_question;

typedef struct tuner_trial {
    struct tuner_study *study; /* NULL if nothing is being tried */
    int32_t turn;
    queue_marker start;
} tuner_trial;

/* Given once, with the answer that ends a search. */
typedef struct tuner_verdict {
    bool is_new;
    bool by_goal;
    double result; /* in seconds, or the goal's value */
    double default_result;
} tuner_verdict;

void brim_tuner_request(const tuner_question *question, tuner_trial *trial, tuner_verdict *verdict);

/* Each ends a trial. A value of NaN leaves it out, and a cost may be infinite. */
void brim_tuner_end_timed(const tuner_trial *trial, const brim_queue *queue);
void brim_tuner_end_with_cost(const tuner_trial *trial, double seconds);
void brim_tuner_end_with_goal(const tuner_trial *trial, double value, brim_direction direction);

#endif
