/* The last resort: one thread, no allocation, and no help from the library. */
#ifndef BRIM_BLAS_LOOP_H
#define BRIM_BLAS_LOOP_H

#include "call.h"

/* The call is column-major and valid. */
void brim_blas_loop(const blas_call *call);

#endif
