/* From a problem's reductions to a plan's terms. */
#ifndef BRIM_PARALLEL_TERMS_H
#define BRIM_PARALLEL_TERMS_H

#include "parallel/backend.h"

/* Checks them, and fills the plan's terms and all that it says of its value. */
brim_status brim_parallel_add_terms(brim_parallel_plan *plan, const brim_parallel_problem *problem);

#endif
