#include "tune/search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With these, 20 candidates take 80 turns, or 98 if the first duel settles nothing. */
enum {
    WARM_UP_TURNS = 2,
    HEAT_POINTS = 24, /* a longer axis is sampled, and then searched around the winner */
    SAMPLED_POINTS = 13,
    MAX_PASSES = 3,
    DUEL_TURNS = 9,
    MAX_SAMPLES = 2 * DUEL_TURNS,
};

/* In a round, the best `entrants` have this many samples each. */
static const struct {
    int32_t entrants;
    int32_t samples;
} rounds[] = {{HEAT_POINTS + 1, 2}, {6, 4}, {2, 7}};

/* Chance passes this, in standard deviations of the Mann-Whitney statistic, once in 200 duels. */
static const double least_significance = 2.58;

typedef struct entrant {
    search_point point;
    int32_t turns;
    int32_t sample_count;
    double samples[MAX_SAMPLES]; /* sorted */
} entrant;

typedef enum phase {
    PHASE_WARM_UP,
    PHASE_HEAT,
    PHASE_DUEL,
    PHASE_OVER,
} phase;

struct tuning_search {
    search_axis axes[SEARCH_MAX_AXES];
    int32_t axis_count;
    phase phase;
    search_result best;

    bool exhaustive; /* one heat holds every combination */
    int32_t pass;
    bool moved; /* in this pass */
    int32_t axis;
    int64_t low; /* the part of that axis which is left, both ends included */
    int64_t high;
    int64_t stride;

    size_t round;
    int32_t quota;
    int32_t entrant_count;
    entrant entrants[HEAT_POINTS + 1];
};

static search_point default_point(void) {
    search_point point;
    for (int axis = 0; axis < SEARCH_MAX_AXES; axis++)
        point.index[axis] = SEARCH_DEFAULT;
    return point;
}

static bool are_same(const search_point *a, const search_point *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

/* The lower one: noise only ever adds time. */
static double median(const entrant *who) {
    return who->samples[(who->sample_count - 1) / 2];
}

static void enter(tuning_search *search, const search_point *point) {
    if (search->entrant_count == 0 || !are_same(point, &search->entrants[0].point))
        search->entrants[search->entrant_count++] = (entrant){.point = *point};
}

static void start(tuning_search *search, phase next, int32_t quota, const search_point *first) {
    search->phase = next;
    search->quota = quota;
    search->round = 0;
    search->entrant_count = 0;
    enter(search, first);
}

static int64_t combinations(const tuning_search *search) {
    int64_t product = 1;
    for (int32_t axis = 0; axis < search->axis_count && product <= HEAT_POINTS; axis++)
        product =
            search->axes[axis].count > HEAT_POINTS ? INT64_MAX : product * search->axes[axis].count;
    return product;
}

static void enter_every_combination(tuning_search *search) {
    search_point point = search->best.point;
    for (int64_t number = 0; number < combinations(search); number++) {
        int64_t rest = number;
        for (int32_t axis = 0; axis < search->axis_count; axis++) {
            point.index[axis] = rest % search->axes[axis].count;
            rest /= search->axes[axis].count;
        }
        enter(search, &point);
    }
}

static void start_heat(tuning_search *search) {
    start(search, PHASE_HEAT, rounds[0].samples, &search->best.point);
    if (search->exhaustive) {
        enter_every_combination(search);
        return;
    }
    const int64_t span = search->high - search->low;
    const bool sampled = span >= HEAT_POINTS && search->axes[search->axis].ordered;
    search->stride = sampled ? (span - 1) / (SAMPLED_POINTS - 1) + 1 : 1;
    search_point point = search->best.point;
    for (int64_t step = 0; step < HEAT_POINTS; step++) {
        const int64_t offset = step * search->stride;
        point.index[search->axis] = search->low + (offset < span ? offset : span);
        enter(search, &point);
        if (offset >= span)
            break;
    }
}

static void start_axis(tuning_search *search, int32_t axis) {
    search->axis = axis;
    search->low = 0;
    search->high = search->axes[axis].count - 1;
    start_heat(search);
}

/* Moves to the part of the axis that the last heat leaves, and tells whether there is one. */
static bool narrow_axis(tuning_search *search) {
    const search_axis *axis = &search->axes[search->axis];
    if (search->stride == 1) {
        search->low += HEAT_POINTS;
        return search->low <= search->high;
    }
    const int64_t index = search->best.point.index[search->axis];
    const int64_t centre = index == SEARCH_DEFAULT ? axis->home : index;
    search->low = centre < search->stride ? 0 : centre - search->stride + 1;
    search->high =
        axis->count - centre > search->stride ? centre + search->stride - 1 : axis->count - 1;
    return centre >= 0;
}

static void end_heat(tuning_search *search) {
    const search_point defaults = default_point();
    search->moved = search->moved || !are_same(&search->best.point, &search->entrants[0].point);
    search->best.point = search->entrants[0].point;
    search->best.cost = search->best.default_cost = median(&search->entrants[0]);
    const bool goes_on = !search->exhaustive;
    if (goes_on && narrow_axis(search)) {
        start_heat(search);
    } else if (goes_on && search->axis + 1 < search->axis_count) {
        start_axis(search, search->axis + 1);
    } else if (goes_on && search->axis_count > 1 && search->moved && ++search->pass < MAX_PASSES) {
        search->moved = false;
        start_axis(search, 0);
    } else if (are_same(&search->best.point, &defaults)) {
        search->phase = PHASE_OVER;
    } else {
        start(search, PHASE_DUEL, DUEL_TURNS, &defaults);
        enter(search, &search->best.point);
    }
}

/* Of two that tie, the earlier stays ahead. */
static void end_round(tuning_search *search) {
    for (int32_t sorted = 1; sorted < search->entrant_count; sorted++) {
        const entrant next = search->entrants[sorted];
        int32_t place = sorted;
        for (; place > 0 && median(&next) < median(&search->entrants[place - 1]); place--)
            search->entrants[place] = search->entrants[place - 1];
        search->entrants[place] = next;
    }
    if (++search->round == sizeof rounds / sizeof *rounds) {
        end_heat(search);
        return;
    }
    if (search->entrant_count > rounds[search->round].entrants)
        search->entrant_count = rounds[search->round].entrants;
    search->quota = rounds[search->round].samples;
}

static double significance(const entrant *challenger, const entrant *holder) {
    const double n = challenger->sample_count;
    double lead = 0;
    for (int32_t i = 0; i < challenger->sample_count; i++)
        for (int32_t j = 0; j < holder->sample_count; j++)
            lead += (challenger->samples[i] < holder->samples[j]) -
                    (challenger->samples[i] > holder->samples[j]);
    return lead / 2 / sqrt(n * n * (2 * n + 1) / 12);
}

static void end_duel(tuning_search *search, double least_gain) {
    const entrant *holder = &search->entrants[0];
    const entrant *challenger = &search->entrants[1];
    const double margin = isfinite(median(holder)) ? least_gain * fabs(median(holder)) : 0;
    const bool leads = median(challenger) < median(holder) - margin;
    const bool wins = leads && significance(challenger, holder) >= least_significance;
    if (leads && !wins && search->quota < MAX_SAMPLES) {
        search->quota = MAX_SAMPLES;
        return;
    }
    const entrant *winner = wins ? challenger : holder;
    search->best = (search_result){winner->point, median(winner), median(holder)};
    search->phase = PHASE_OVER;
}

tuning_search *brim_search_create(const search_axis *axes, int32_t axis_count) {
    tuning_search *search = calloc(1, sizeof *search);
    if (!search)
        return NULL;
    memcpy(search->axes, axes, (size_t)axis_count * sizeof *axes);
    search->axis_count = axis_count;
    search->exhaustive = combinations(search) <= HEAT_POINTS;
    search->best.point = default_point();
    start(search, PHASE_WARM_UP, WARM_UP_TURNS, &search->best.point);
    return search;
}

int32_t brim_search_take_turn(tuning_search *search, search_point *point) {
    int32_t turn = 0;
    for (int32_t i = 1; i < search->entrant_count; i++)
        turn = search->entrants[i].turns < search->entrants[turn].turns ? i : turn;
    if (search->phase == PHASE_OVER || search->entrants[turn].turns >= search->quota)
        return SEARCH_NO_TURN;
    search->entrants[turn].turns++;
    *point = search->entrants[turn].point;
    return turn;
}

void brim_search_report(tuning_search *search, int32_t turn, double cost, double least_gain) {
    entrant *who = &search->entrants[turn];
    if (isnan(cost)) {
        who->turns--;
        return;
    }
    int32_t place = who->sample_count++;
    for (; place > 0 && cost < who->samples[place - 1]; place--)
        who->samples[place] = who->samples[place - 1];
    who->samples[place] = cost;
    for (int32_t i = 0; i < search->entrant_count; i++)
        if (search->entrants[i].sample_count < search->quota)
            return;
    if (search->phase == PHASE_WARM_UP)
        start_axis(search, 0);
    else if (search->phase == PHASE_HEAT)
        end_round(search);
    else
        end_duel(search, least_gain);
}

const search_result *brim_search_result(const tuning_search *search) {
    return search->phase == PHASE_OVER ? &search->best : NULL;
}
