/* Launch policies and reports, as callers pass them. `what` starts each message. */
#ifndef BRIM_RUNTIME_POLICY_H
#define BRIM_RUNTIME_POLICY_H

#include <brim/launch.h>

enum {
    MAXIMUM_PERCENT = 100
};

/* Copies and checks a policy. NULL gives the default one. */
brim_status brim_policy_read(const char *what, const brim_launch_policy *callers,
                             brim_launch_policy *policy);

/* The occupancy that a policy asks for when no tuner answers. */
static inline int32_t policy_percent(const brim_launch_policy *policy) {
    return policy->occupancy == BRIM_OCCUPANCY_PERCENT ? policy->occupancy_percent
                                                       : MAXIMUM_PERCENT;
}

/* Clears a report before any work starts, so that a bad one stops the launch. NULL is ignored. */
brim_status brim_report_check(const char *what, brim_launch_report *callers);

/* Fills a report that has been checked. NULL is ignored. */
void brim_report_write(brim_launch_report *callers, const brim_launch_report *report);

#endif
