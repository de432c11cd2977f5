/* From a caller's operands to a checked run. */
#ifndef BRIM_PARALLEL_OPERANDS_H
#define BRIM_PARALLEL_OPERANDS_H

#include "parallel/backend.h"

/* Fills all of `run` but its group size and occupancy. */
brim_status brim_parallel_read_operands(const brim_parallel_plan *plan,
                                        const brim_parallel_operands *callers, parallel_run *run);

#endif
