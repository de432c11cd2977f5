#ifndef BRIM_BLAS_OVERLAP_H
#define BRIM_BLAS_OVERLAP_H

#include "call.h"

/* Whether C shares a byte with A or B, exactly. The call is column-major, with no size of 0. */
bool brim_blas_c_overlaps_input(const blas_call *call);

#endif
