#include "tune/tuner.h"

#include "base/hash.h"
#include "tools/variables.h"
#include "tune/records.h"
#include "tune/search.h"
#include "tune/values_record.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    STUDY_SETS = 512,
    STUDY_WAYS = 8,
};

/* A smaller gain in time is within what clocks and temperature do between runs. */
static const double least_time_gain = 0.01;

/* A trial whose work the device may not have done yet. */
typedef struct pending_trial {
    struct pending_trial *next;
    int32_t turn;
    queue_marker start;
    queue_marker end;
} pending_trial;

/* What is known of one question. All is under the records' lock. */
typedef struct tuner_study {
    uint64_t key;
    uint32_t opening;
    int32_t references;    /* the table's, and one for each open trial */
    tuning_search *search; /* NULL once `values` are final */
    pending_trial *pending;
    bool by_goal;
    brim_direction direction;
    brim_value values[]; /* until then, the defaults */
} tuner_study;

static tuner_study *sets[STUDY_SETS][STUDY_WAYS]; /* the most recently used first */

static void drop_pending(pending_trial **link) {
    pending_trial *trial = *link;
    *link = trial->next;
    brim_marker_release(&trial->start);
    brim_marker_release(&trial->end);
    free(trial);
}

static void release(tuner_study *study) {
    if (!study || --study->references > 0)
        return;
    while (study->pending)
        drop_pending(&study->pending);
    free(study->search);
    free(study);
}

static uint64_t key_of(const tuner_question *question) {
    uint64_t key = HASH_START;
    for (int32_t i = 0; i < question->input_count; i++) {
        const brim_variable_value *input = &question->inputs[i];
        const bool is_text = brim_variable(input->id)->info.type == BRIM_VALUE_STRING;
        key = hash_bytes(key, &input->id, sizeof input->id);
        key = hash_bytes(key, &input->value,
                         is_text ? strlen(input->value.string) + 1 : sizeof input->value.int64);
    }
    for (int32_t i = 0; i < question->output_count; i++)
        key = hash_bytes(key, &question->outputs[i].id, sizeof question->outputs[i].id);
    return key * SEARCH_MAX_AXES + (uint64_t)(question->output_count - 1);
}

static tuning_search *start_search(const tuner_question *question) {
    search_axis axes[SEARCH_MAX_AXES];
    for (int32_t i = 0; i < question->output_count; i++) {
        const brim_variable_info *info = &brim_variable(question->outputs[i].id)->info;
        axes[i] = (search_axis){
            brim_candidate_count(info), brim_candidate_index(info, &question->outputs[i].value),
            info->category != BRIM_CATEGORY_CATEGORICAL || info->quantity == BRIM_QUANTITY_RANGE};
    }
    return brim_search_create(axes, question->output_count);
}

static tuner_study *create(const records_state *records, const tuner_question *question,
                           uint64_t key) {
    tuner_study *study =
        calloc(1, sizeof *study + (size_t)question->output_count * sizeof(brim_value));
    if (!study)
        return NULL;
    study->key = key;
    study->opening = records->opening;
    study->references = 1;
    if (!question->asker_records && brim_values_record_find(records->book, question, study->values))
        return study;
    for (int32_t i = 0; i < question->output_count; i++)
        study->values[i] = question->outputs[i].value;
    study->search = start_search(question);
    return study;
}

static tuner_study *find(const records_state *records, const tuner_question *question) {
    const uint64_t key = key_of(question);
    tuner_study **set = sets[(key >> 32 ^ key >> 8) % STUDY_SETS];
    int way = 0;
    while (way < STUDY_WAYS - 1 && set[way] && set[way]->key != key)
        way++;
    tuner_study *study = set[way];
    if (!study || study->key != key || study->opening != records->opening) {
        study = create(records, question, key);
        if (!study)
            return NULL;
        release(set[way]);
    }
    memmove((void *)&set[1], (const void *)&set[0], (size_t)way * sizeof(tuner_study *));
    set[0] = study;
    return study;
}

static void collect(tuner_study *study) {
    for (pending_trial **link = &study->pending; *link;) {
        const pending_trial *trial = *link;
        if (!brim_marker_is_reached(&trial->end))
            return;
        brim_search_report(study->search, trial->turn,
                           brim_marker_seconds_between(&trial->start, &trial->end),
                           least_time_gain);
        drop_pending(link);
    }
}

static brim_value value_at(const tuner_study *study, const tuner_question *question,
                           const search_point *point, int32_t output) {
    return point->index[output] == SEARCH_DEFAULT
               ? study->values[output]
               : brim_candidate_at(&brim_variable(question->outputs[output].id)->info,
                                   point->index[output]);
}

static void conclude(tuner_study *study, const tuner_question *question, tuner_verdict *verdict) {
    const search_result *result = brim_search_result(study->search);
    if (!result)
        return;
    for (int32_t i = 0; i < question->output_count; i++)
        study->values[i] = value_at(study, question, &result->point, i);
    const double sign = study->by_goal && study->direction == BRIM_MAXIMIZE ? -1 : 1;
    *verdict =
        (tuner_verdict){true, study->by_goal, sign * result->cost, sign * result->default_cost};
    free(study->search);
    study->search = NULL;
}

static void try_next(tuner_study *study, const tuner_question *question, tuner_trial *trial) {
    search_point point;
    const int32_t turn = brim_search_take_turn(study->search, &point);
    if (turn == SEARCH_NO_TURN)
        return;
    if (!brim_marker_place(question->queue, &trial->start)) {
        brim_search_report(study->search, turn, NAN, 0);
        return;
    }
    for (int32_t i = 0; i < question->output_count; i++)
        question->outputs[i].value = value_at(study, question, &point, i);
    study->references++;
    trial->study = study;
    trial->turn = turn;
}

void brim_tuner_request(const tuner_question *question, tuner_trial *trial,
                        tuner_verdict *verdict) {
    *trial = (tuner_trial){0};
    *verdict = (tuner_verdict){0};
    const records_state *records = brim_records_lock();
    tuner_study *study = find(records, question);
    if (study && study->search && question->may_try && !records->read_only) {
        collect(study);
        conclude(study, question, verdict);
        if (study->search)
            try_next(study, question, trial);
    }
    for (int32_t i = 0; study && !study->search && i < question->output_count; i++)
        question->outputs[i].value = study->values[i];
    brim_records_unlock();
    if (verdict->is_new && !question->asker_records)
        brim_values_record_save(question, verdict);
}

void brim_tuner_end_with_cost(const tuner_trial *trial, double seconds) {
    brim_marker_release(&trial->start);
    brim_records_lock();
    brim_search_report(trial->study->search, trial->turn, seconds, least_time_gain);
    release(trial->study);
    brim_records_unlock();
}

void brim_tuner_end_with_goal(const tuner_trial *trial, double value, brim_direction direction) {
    brim_marker_release(&trial->start);
    brim_records_lock();
    trial->study->by_goal = true;
    trial->study->direction = direction;
    brim_search_report(trial->study->search, trial->turn,
                       direction == BRIM_MAXIMIZE ? -value : value, 0);
    release(trial->study);
    brim_records_unlock();
}

void brim_tuner_end_timed(const tuner_trial *trial, const brim_queue *queue) {
    queue_marker end;
    pending_trial *pending = brim_marker_place(queue, &end) ? malloc(sizeof *pending) : NULL;
    if (!pending) {
        brim_marker_release(&end);
        brim_tuner_end_with_cost(trial, NAN);
        return;
    }
    *pending = (pending_trial){.turn = trial->turn, .start = trial->start, .end = end};
    brim_records_lock();
    pending_trial **link = &trial->study->pending;
    while (*link)
        link = &(*link)->next;
    *link = pending;
    release(trial->study);
    brim_records_unlock();
}
