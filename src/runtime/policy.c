#include "runtime/policy.h"

#include "base/error.h"
#include "base/sized.h"

#define REPORT_BYTES BRIM_SIZE_THROUGH(brim_launch_report, reserved)

static brim_status read_policy(const brim_launch_policy *callers, brim_launch_policy *policy) {
    BRIM_TRY(brim_sized_read("policy", callers, BRIM_SIZE_THROUGH(brim_launch_policy, reserved),
                             policy, sizeof *policy));
    const int32_t percent = policy->occupancy_percent;
    if ((unsigned)policy->occupancy > BRIM_OCCUPANCY_AUTOMATIC)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "the policy's occupancy (%d) must be a brim_occupancy_goal",
                         (int)policy->occupancy);
    if (percent < 0 || percent > MAXIMUM_PERCENT)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "the policy's occupancy_percent (%d) must be from 0 to 100", percent);
    if (percent != 0 && policy->occupancy != BRIM_OCCUPANCY_PERCENT)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "the policy's occupancy_percent (%d) must be 0, unless its occupancy is "
                         "BRIM_OCCUPANCY_PERCENT",
                         percent);
    if (policy->group_size < BRIM_GROUP_SIZE_AUTOMATIC)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "the policy's group_size (%d) must be positive, 0 or "
                         "BRIM_GROUP_SIZE_AUTOMATIC",
                         policy->group_size);
    if (policy->reserved != 0)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "the policy's reserved field (%d) must be zero", policy->reserved);
    return BRIM_OK;
}

static brim_status prefixed(const char *what, brim_status status) {
    return status == BRIM_OK ? status : BRIM_FAIL(status, "%s: %s", what, brim_last_error());
}

brim_status brim_policy_read(const char *what, const brim_launch_policy *callers,
                             brim_launch_policy *policy) {
    *policy = (brim_launch_policy){.struct_size = sizeof *policy};
    return callers ? prefixed(what, read_policy(callers, policy)) : BRIM_OK;
}

brim_status brim_report_check(const char *what, brim_launch_report *callers) {
    static const brim_launch_report empty;
    return callers ? prefixed(what, brim_sized_write("report", callers, REPORT_BYTES, &empty,
                                                     sizeof empty))
                   : BRIM_OK;
}

void brim_report_write(brim_launch_report *callers, const brim_launch_report *report) {
    if (callers)
        (void)brim_sized_write("report", callers, REPORT_BYTES, report, sizeof *report);
}
