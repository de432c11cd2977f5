#include "base/error.h"
#include "base/hash.h"
#include "parallel/operands.h"
#include "parallel/plan.h"
#include "runtime/policy.h"
#include "tune/hook.h"

/* Every run passes here, checked. */
static brim_status submit(const brim_parallel_plan *plan, brim_queue *queue, parallel_run *run,
                          const brim_launch_policy *policy, brim_launch_report *report) {
    run->group_size = brim_parallel_group_size(plan, policy->group_size);
    run->percent = policy_percent(policy);
    if (run->count == 0 && plan->pattern != BRIM_PATTERN_REDUCE)
        return BRIM_OK;
    return plan->backend->run(plan, queue, run, report);
}

HOOKED static brim_status submit_hooked(const brim_parallel_plan *plan, brim_queue *queue,
                                        parallel_run *run, const brim_launch_policy *policy,
                                        brim_launch_report *report) {
    const event_kind kind = plan->pattern == BRIM_PATTERN_FOR ? EVENT_FOR
                            : parallel_is_scan(plan)          ? EVENT_SCAN
                                                              : EVENT_REDUCE;
    const int32_t untuned_size = brim_parallel_group_size(plan, policy->group_size);
    const bool percent_is_fixed = policy->occupancy != BRIM_OCCUPANCY_AUTOMATIC;
    const int32_t fixed[] = {untuned_size, percent_is_fixed ? policy_percent(policy) : 0};
    const tuned_launch launch = {.version = hash_bytes(plan->version, fixed, sizeof fixed),
                                 .work_items = run->count,
                                 .recommended_group_size =
                                     untuned_size ? untuned_size : plan->recommended_group_size,
                                 .max_group_size = plan->max_group_size};
    launch_hook hook;
    brim_hook_begin(&hook, queue, kind, policy->label, plan->name);
    const brim_launch_policy tuned = brim_hook_tune_policy(&hook, policy, &launch);
    return brim_hook_end(&hook, submit(plan, queue, run, &tuned, report));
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
    brim_launch_report *wanted = report ? &own : NULL;
    BRIM_TRY(hooks_are_on() ? submit_hooked(plan, queue, &run, &own_policy, wanted)
                            : submit(plan, queue, &run, &own_policy, wanted));
    brim_report_write(report, &own);
    return BRIM_OK;
}
