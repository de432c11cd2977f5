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

brim_status brim_gemm_check_workspace(const brim_gemm_operands *operands, int64_t needed_bytes) {
    const void *address = buffer_address(operands->workspace);
    if (!address)
        return BRIM_FAIL(BRIM_ERROR_WORKSPACE,
                         "gemm: the workspace (NULL) must hold %" PRId64 " bytes", needed_bytes);
    if (operands->workspace_bytes < needed_bytes)
        return BRIM_FAIL(BRIM_ERROR_WORKSPACE,
                         "gemm: the workspace (%" PRId64 " bytes) must hold %" PRId64 " bytes",
                         operands->workspace_bytes, needed_bytes);
    if ((uintptr_t)address % BRIM_WORKSPACE_ALIGNMENT != 0)
        return BRIM_FAIL(BRIM_ERROR_WORKSPACE,
                         "gemm: the workspace (%p) must be aligned to %d bytes and hold %" PRId64
                         " bytes",
                         address, BRIM_WORKSPACE_ALIGNMENT, needed_bytes);
    return BRIM_OK;
}

/* Fills `addresses`, with NULL for each operand that the run does not touch. */
static brim_status locate_operands(const brim_gemm_plan *plan, const brim_gemm_operands *operands,
                                   const void *addresses[GEMM_OPERAND_COUNT]) {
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
        addresses[i] = buffer_address(table[i].buffer);
        if (!addresses[i] && table[i].touched)
            return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                             "gemm: %s must not be NULL, as this run uses it",
                             brim_gemm_operand_name(i));
        if ((uintptr_t)addresses[i] & (uintptr_t)(table[i].alignment_bytes - 1))
            return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                             "gemm: %s (%p) must be aligned to %d bytes, as its layout states",
                             brim_gemm_operand_name(i), addresses[i], table[i].alignment_bytes);
    }
    return BRIM_OK;
}

static brim_status check_d_is_apart(const gemm_footprints *footprints,
                                    const void *const addresses[GEMM_OPERAND_COUNT]) {
    const void *d = addresses[GEMM_D];
    for (gemm_operand i = 0; i < GEMM_OPERAND_COUNT; i++) {
        const bool is_d =
            i == GEMM_D || (i == GEMM_C && addresses[i] == d && footprints->c_is_laid_out_as_d);
        if (addresses[i] && !is_d &&
            footprints_overlap(&footprints->of[GEMM_D], d, &footprints->of[i], addresses[i]))
            return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "gemm: D (%p) must not overlap %s (%p)%s",
                             d, brim_gemm_operand_name(i), addresses[i],
                             i == GEMM_C ? ", unless it has the same address and strides" : "");
    }
    return BRIM_OK;
}

static brim_status check_workspace_is_apart(const brim_gemm_plan *plan, const void *workspace,
                                            const void *const addresses[GEMM_OPERAND_COUNT]) {
    const footprint used = brim_footprint_of_bytes(plan->workspace.total_bytes);
    for (gemm_operand i = 0; i < GEMM_OPERAND_COUNT; i++) {
        if (addresses[i] &&
            footprints_overlap(&used, workspace, &plan->footprints.of[i], addresses[i]))
            return BRIM_FAIL(
                BRIM_ERROR_INVALID_ARGUMENT,
                "gemm: the workspace (%" PRId64 " bytes at %p) must not overlap %s (%p)",
                plan->workspace.total_bytes, workspace, brim_gemm_operand_name(i), addresses[i]);
    }
    return BRIM_OK;
}

brim_status brim_gemm_submit(const brim_gemm_plan *plan, brim_queue *queue,
                             const brim_gemm_operands *operands) {
    if (plan->footprints.of[GEMM_D].span_bytes == 0)
        return BRIM_OK;
    const void *addresses[GEMM_OPERAND_COUNT];
    BRIM_TRY(locate_operands(plan, operands, addresses));
    BRIM_TRY(check_d_is_apart(&plan->footprints, addresses));
    if (plan->workspace.total_bytes > 0) {
        BRIM_TRY(brim_gemm_check_workspace(operands, plan->workspace.total_bytes));
        BRIM_TRY(check_workspace_is_apart(plan, buffer_address(operands->workspace), addresses));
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
