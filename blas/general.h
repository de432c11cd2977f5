/* The path that can serve any call. */
#ifndef BRIM_BLAS_GENERAL_H
#define BRIM_BLAS_GENERAL_H

#include "call.h"

#include <stdatomic.h>

enum {
    SMALL_SIZE = 128 /* no product up to this m, n and k gains from a workspace */
};

BLAS_INLINE bool is_small(int64_t size) {
    return size >= 1 && size <= SMALL_SIZE;
}

/* The CPU's queue once it is open, unless calls are logged. While it is NULL, all come here. */
extern _Atomic(brim_queue *) brim_blas_quiet_queue __attribute__((visibility("hidden")));

/* Reports a bad argument, or else leaves the product in C, whatever the library refuses. */
void brim_blas_general_gemm(const blas_call *call);

#endif
