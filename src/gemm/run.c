#include "gemm/run.h"

#include "base/error.h"
#include "base/sized.h"
#include "gemm/hooked.h"

#include <inttypes.h>

brim_status brim_gemm_operands_read(const brim_gemm_problem *problem,
                                    const brim_gemm_operands *callers,
                                    brim_gemm_operands *operands) {
    BRIM_TRY(brim_sized_read("gemm: operands", callers,
                             BRIM_SIZE_THROUGH(brim_gemm_operands, workspace_bytes), operands,
                             sizeof *operands));
    if ((operands->alpha_imaginary != 0 || operands->beta_imaginary != 0) &&
        !gemm_is_complex(problem->d.type))
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "gemm: alpha_imaginary (%g) and beta_imaginary (%g) must be 0, as D is "
                         "not complex",
                         operands->alpha_imaginary, operands->beta_imaginary);
    if (problem->k == 0) /* an infinite alpha would turn the empty sum into NaN */
        operands->alpha = operands->alpha_imaginary = 0;
    if (!gemm_multiplies(operands))
        operands->a = operands->b = (brim_buffer){0};
    if (!gemm_reads_c(operands))
        operands->c = (brim_buffer){0};
    if (problem->bias.type == BRIM_TYPE_NONE && operands->bias.handle)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "gemm: the bias (%p) must be NULL, as the problem describes none",
                         operands->bias.handle);
    return BRIM_OK;
}

static brim_status locate(const brim_device *device, const char *name, brim_buffer buffer,
                          buffer_place *place) {
    const brim_status status = buffer_locate(device, buffer, place);
    return status == BRIM_OK ? BRIM_OK : BRIM_FAIL(status, "gemm: %s: %s", name, brim_last_error());
}

/* For messages: a pointer, or an offset in an OpenCL buffer. */
static void *shown(buffer_place place) {
    return (void *)place.address; /* NOLINT(performance-no-int-to-ptr) */
}

brim_status brim_gemm_check_workspace(const brim_device *device, const brim_gemm_operands *operands,
                                      int64_t needed_bytes, buffer_place *place) {
    BRIM_TRY(locate(device, "the workspace", operands->workspace, place));
    if (!operands->workspace.handle)
        return BRIM_FAIL(BRIM_ERROR_WORKSPACE,
                         "gemm: the workspace (NULL) must hold %" PRId64 " bytes", needed_bytes);
    const int64_t bytes = partition_min(operands->workspace_bytes, place->bytes_after);
    if (bytes < needed_bytes)
        return BRIM_FAIL(BRIM_ERROR_WORKSPACE,
                         "gemm: the workspace (%" PRId64 " bytes) must hold %" PRId64 " bytes",
                         bytes, needed_bytes);
    if (place->address % BRIM_WORKSPACE_ALIGNMENT != 0)
        return BRIM_FAIL(BRIM_ERROR_WORKSPACE,
                         "gemm: the workspace (%p) must be aligned to %d bytes and hold %" PRId64
                         " bytes",
                         shown(*place), BRIM_WORKSPACE_ALIGNMENT, needed_bytes);
    return BRIM_OK;
}

static bool is_touched(buffer_place place) {
    return place.space || place.address;
}

static brim_status check_bounds(gemm_operand operand, const footprint *shape, buffer_place place) {
    const int64_t end_bytes = shape->lowest_bytes + shape->span_bytes;
    if (-shape->lowest_bytes <= place.bytes_before && end_bytes <= place.bytes_after)
        return BRIM_OK;
    return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                     "gemm: %s (bytes %" PRId64 " to %" PRId64
                     ") must lie in its buffer of %" PRId64 " bytes",
                     brim_gemm_operand_name(operand), place.bytes_before + shape->lowest_bytes,
                     place.bytes_before + end_bytes, place.bytes_before + place.bytes_after);
}

/* An operand that the run does not touch is null, and lies nowhere. */
static brim_status locate_operands(const brim_gemm_plan *plan, const brim_gemm_operands *operands,
                                   buffer_place places[GEMM_OPERAND_COUNT]) {
    const brim_gemm_problem *problem = &plan->problem;
    const bool multiplies = gemm_multiplies(operands);
    const struct {
        brim_buffer buffer;
        int32_t alignment_bytes;
        bool touched;
    } table[GEMM_OPERAND_COUNT] = {
        [GEMM_A] = {operands->a, problem->a.alignment_bytes, multiplies},
        [GEMM_B] = {operands->b, problem->b.alignment_bytes, multiplies},
        [GEMM_C] = {operands->c, problem->c.alignment_bytes, gemm_reads_c(operands)},
        [GEMM_D] = {operands->d, problem->d.alignment_bytes, true},
        [GEMM_BIAS] = {operands->bias, problem->bias.alignment_bytes,
                       problem->bias.type != BRIM_TYPE_NONE},
    };
    for (gemm_operand i = 0; i < GEMM_OPERAND_COUNT; i++) {
        const char *name = brim_gemm_operand_name(i);
        BRIM_TRY(locate(plan->device, name, table[i].buffer, &places[i]));
        if (!is_touched(places[i]) && table[i].touched)
            return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                             "gemm: %s must not be NULL, as this run uses it", name);
        if (places[i].address & (uintptr_t)(table[i].alignment_bytes - 1))
            return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                             "gemm: %s (%p) must be aligned to %d bytes, as its layout states",
                             name, shown(places[i]), table[i].alignment_bytes);
        BRIM_TRY(check_bounds(i, &plan->footprints.of[i], places[i]));
    }
    return BRIM_OK;
}

static bool overlap(const footprint *first, buffer_place at, const footprint *second,
                    buffer_place second_at) {
    return is_touched(second_at) && at.space == second_at.space &&
           footprints_overlap(first, shown(at), second, shown(second_at));
}

static brim_status check_d_is_apart(const gemm_footprints *footprints,
                                    const buffer_place places[GEMM_OPERAND_COUNT]) {
    const buffer_place d = places[GEMM_D];
    for (gemm_operand i = 0; i < GEMM_OPERAND_COUNT; i++) {
        const bool is_d = i == GEMM_D || (i == GEMM_C && places[i].address == d.address &&
                                          footprints->c_is_laid_out_as_d);
        if (!is_d && overlap(&footprints->of[GEMM_D], d, &footprints->of[i], places[i]))
            return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "gemm: D (%p) must not overlap %s (%p)%s",
                             shown(d), brim_gemm_operand_name(i), shown(places[i]),
                             i == GEMM_C ? ", unless it has the same address and strides" : "");
    }
    return BRIM_OK;
}

static brim_status check_workspace_is_apart(const brim_gemm_plan *plan, buffer_place workspace,
                                            const buffer_place places[GEMM_OPERAND_COUNT]) {
    const footprint used = brim_footprint_of_bytes(plan->workspace.total_bytes);
    for (gemm_operand i = 0; i < GEMM_OPERAND_COUNT; i++) {
        if (overlap(&used, workspace, &plan->footprints.of[i], places[i]))
            return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                             "gemm: the workspace (%" PRId64
                             " bytes at %p) must not overlap %s (%p)",
                             plan->workspace.total_bytes, shown(workspace),
                             brim_gemm_operand_name(i), shown(places[i]));
    }
    return BRIM_OK;
}

brim_status brim_gemm_submit(const brim_gemm_plan *plan, brim_queue *queue,
                             const brim_gemm_operands *operands) {
    if (plan->footprints.of[GEMM_D].span_bytes == 0)
        return BRIM_OK;
    buffer_place places[GEMM_OPERAND_COUNT];
    BRIM_TRY(locate_operands(plan, operands, places));
    BRIM_TRY(check_d_is_apart(&plan->footprints, places));
    if (plan->workspace.total_bytes > 0) {
        buffer_place workspace;
        BRIM_TRY(brim_gemm_check_workspace(plan->device, operands, plan->workspace.total_bytes,
                                           &workspace));
        BRIM_TRY(check_workspace_is_apart(plan, workspace, places));
    }
    return plan->backend->run(plan, queue, operands);
}

HOOKED static brim_status submit_hooked(const brim_gemm_plan *plan, brim_queue *queue,
                                        const brim_gemm_operands *operands) {
    gemm_hook hook;
    brim_gemm_hook_begin(&hook, queue, &plan->problem);
    return brim_hook_end(&hook.launch, brim_gemm_submit(plan, queue, operands));
}

brim_status brim_gemm_run(const brim_gemm_plan *plan, brim_queue *queue,
                          const brim_gemm_operands *operands) {
    if (!plan || !queue)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "gemm: %s must not be NULL",
                         plan ? "queue" : "plan");
    BRIM_TRY(brim_device_check_online("gemm", plan->device));
    if (queue->device != plan->device)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "gemm: the queue (on %s) must be on the plan's device (%s)",
                         queue->device->info.name, plan->device->info.name);
    brim_gemm_operands own;
    BRIM_TRY(brim_gemm_operands_read(&plan->problem, operands, &own));
    return hooks_are_on() ? submit_hooked(plan, queue, &own) : brim_gemm_submit(plan, queue, &own);
}
