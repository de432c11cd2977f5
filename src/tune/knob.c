/* One number, tuned between a begin and an end. */
#include "base/error.h"
#include "tools/variables.h"

/* Tools tell requests apart by their inputs alone, so the knob's name is one. */
static brim_status begin_knob(brim_queue *queue, const char *name, brim_value_type type,
                              const brim_value_range *range, brim_value *value, size_t *context) {
    if (!context)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "tuning: the context must not be NULL");
    *context = 0;
    const brim_variable_info any_text = {.type = BRIM_VALUE_STRING,
                                         .quantity = BRIM_QUANTITY_UNBOUNDED};
    const brim_variable_info info = {.type = type,
                                     .category = BRIM_CATEGORY_RATIO,
                                     .quantity = BRIM_QUANTITY_RANGE,
                                     .candidates.range = *range};
    brim_variable_value input = {0};
    brim_variable_value output = {.value = *value};
    BRIM_TRY(brim_tuning_declare_input("brim.knob", &any_text, &input.id));
    BRIM_TRY(brim_tuning_declare_output(name, &info, &output.id));
    if (brim_candidate_index(&brim_variable(output.id)->info, value) < 0)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "tuning: the default of \"%s\" (%g) must be within its bounds", name,
                         type == BRIM_VALUE_DOUBLE ? value->real : (double)value->int64);
    input.value = brim_value_of_text(name);
    BRIM_TRY(brim_tuning_begin(queue, context));
    brim_status status = brim_tuning_set_inputs(*context, &input, 1);
    if (status == BRIM_OK)
        status = brim_tuning_request(*context, &output, 1);
    if (status != BRIM_OK) {
        (void)brim_tuning_cancel(*context);
        *context = 0;
    }
    *value = output.value;
    return status;
}

brim_status brim_tuning_begin_int64(brim_queue *queue, const char *name, int64_t default_value,
                                    int64_t lower, int64_t upper, int64_t step, int64_t *value,
                                    size_t *context) {
    if (!value)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "tuning: the value must not be NULL");
    const brim_value_range range = {.lower.int64 = lower, .upper.int64 = upper, .step.int64 = step};
    brim_value own = {.int64 = default_value};
    const brim_status status = begin_knob(queue, name, BRIM_VALUE_INT64, &range, &own, context);
    *value = own.int64;
    return status;
}

brim_status brim_tuning_begin_double(brim_queue *queue, const char *name, double default_value,
                                     double lower, double upper, double step, double *value,
                                     size_t *context) {
    if (!value)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "tuning: the value must not be NULL");
    const brim_value_range range = {.lower.real = lower, .upper.real = upper, .step.real = step};
    brim_value own = {.real = default_value};
    const brim_status status = begin_knob(queue, name, BRIM_VALUE_DOUBLE, &range, &own, context);
    *value = own.real;
    return status;
}
