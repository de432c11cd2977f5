/* Bad arguments go where the reference BLAS would send them. */
#ifndef BRIM_BLAS_ERRORS_H
#define BRIM_BLAS_ERRORS_H

#include "call.h"

/* `bad` is what first_bad_argument gave. The handler may end the process, or jump out. */
void brim_blas_report(const blas_call *call, blas_argument bad);

#endif
