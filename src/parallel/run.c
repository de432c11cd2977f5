#include "base/error.h"
#include "parallel/operands.h"
#include "parallel/plan.h"
#include "runtime/policy.h"

/* Every run passes here, checked. */
static brim_status submit(const brim_parallel_plan *plan, brim_queue *queue, parallel_run *run,
                          const brim_launch_policy *policy, brim_launch_report *report) {
    run->group_size = brim_parallel_group_size(plan, policy->group_size);
    run->percent = policy_percent(policy);
    if (run->count == 0 && plan->pattern != BRIM_PATTERN_REDUCE)
        return BRIM_OK;
    return plan->backend->run(plan, queue, run, report);
}

brim_status brim_parallel_run(const brim_parallel_plan *plan, brim_queue *queue,
                              const brim_parallel_operands *operands,
                              const brim_launch_policy *policy, brim_launch_report *report) {
    if (!plan || !queue)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "parallel: %s must not be NULL",
                         plan ? "queue" : "plan");
    if (queue->device != plan->device)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "%s: the queue (on %s) must be on the plan's device (%s)",
                         parallel_verb(plan), queue->device->info.name, plan->device->info.name);
    brim_launch_policy own_policy;
    parallel_run run;
    BRIM_TRY(brim_policy_read(parallel_verb(plan), policy, &own_policy));
    BRIM_TRY(brim_parallel_read_operands(plan, operands, &run));
    BRIM_TRY(brim_report_check(parallel_verb(plan), report));
    brim_launch_report own = {.struct_size = sizeof own};
    BRIM_TRY(submit(plan, queue, &run, &own_policy, report ? &own : NULL));
    brim_report_write(report, &own);
    return BRIM_OK;
}
