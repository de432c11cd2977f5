/* What a plan's queries and its runs share. */
#ifndef BRIM_PARALLEL_PLAN_H
#define BRIM_PARALLEL_PLAN_H

#include "parallel/backend.h"

/* Checks the count, and gives the workspace that a run of it needs. */
brim_status brim_parallel_size_workspace(const brim_parallel_plan *plan, int64_t count,
                                         int64_t *bytes);

/* What a policy or else the setting asks for, up to the plan's limit; 0 if neither does. */
int32_t brim_parallel_group_size(const brim_parallel_plan *plan, int32_t asked);

#endif
