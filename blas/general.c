#include "general.h"

#include "errors.h"
#include "log.h"
#include "loop.h"
#include "overlap.h"
#include "workspace.h"

#include <stdlib.h>
#include <string.h>

_Atomic(brim_queue *) brim_blas_quiet_queue;

/* Opens it on first use, as a preloaded library also lands in programs that never multiply. A
 * failure is not kept, since memory may come back. */
static brim_status open_queue(brim_queue **queue) {
    static _Atomic(brim_queue *) shared;
    if ((*queue = atomic_load(&shared)))
        return BRIM_OK;
    brim_device *device = NULL;
    brim_queue *fresh = NULL;
    brim_status status = brim_device_open("cpu", &device);
    if (status == BRIM_OK)
        status = brim_queue_create(device, &fresh);
    if (status != BRIM_OK)
        return status;
    if (atomic_compare_exchange_strong(&shared, queue, fresh))
        *queue = fresh;
    else
        brim_queue_destroy(fresh);
    if (!brim_blas_logs())
        atomic_store(&brim_blas_quiet_queue, *queue);
    return BRIM_OK;
}

static brim_status multiply_in_library(const blas_call *call) {
    brim_queue *queue = NULL;
    brim_status status = open_queue(&queue);
    if (status != BRIM_OK)
        return status;
    const brim_gemm_problem problem = problem_of(*call);
    brim_gemm_operands operands = operands_of(*call);
    /* A small call that is first or logged must get the plan that the short path would. */
    const bool needs_none = is_small(call->m) && is_small(call->n) && call->k <= SMALL_SIZE;
    void *workspace = needs_none ? NULL : brim_blas_workspace_borrow();
    if (workspace) {
        operands.workspace.handle = workspace;
        operands.workspace_bytes = BLAS_WORKSPACE_BYTES;
        status = brim_gemm(queue, &problem, &operands);
        if (status != BRIM_ERROR_OUT_OF_MEMORY) {
            brim_blas_workspace_return(workspace);
            return status;
        }
        free(workspace); /* packing buffers matter more */
        operands = operands_of(*call);
    }
    return brim_gemm(queue, &problem, &operands);
}

/* The library writes nothing when it fails, so the loop starts from the caller's C. */
static void multiply(const blas_call *call) {
    const brim_status status = multiply_in_library(call);
    if (status != BRIM_OK) {
        brim_blas_warn(status, call->symbol, brim_last_error(),
                       "using a plain loop, which is slow");
        brim_blas_loop(call);
    }
}

static void copy_columns(char *to, int64_t to_ld, const char *from, int64_t from_ld,
                         const blas_call *call) {
    const int64_t bytes = brim_type_bytes(call->type);
    for (int64_t column = 0; column < call->n; column++)
        memcpy(to + column * to_ld * bytes, from + column * from_ld * bytes,
               (size_t)(call->m * bytes));
}

/* Works on a copy of C, so that A and B keep their values until the product is complete. */
static void multiply_aside(const blas_call *call) {
    blas_call aside = *call;
    aside.c = reallocarray(NULL, (size_t)call->n, (size_t)(call->m * brim_type_bytes(call->type)));
    aside.ldc = call->m;
    if (!aside.c) {
        brim_blas_warn(BRIM_ERROR_INVALID_ARGUMENT, call->symbol,
                       "C overlaps A or B, and there is no memory to copy it",
                       "using a plain loop in place, which may read what it has overwritten");
        brim_blas_loop(call);
        return;
    }
    if (!is_zero(call->beta))
        copy_columns(aside.c, aside.ldc, call->c, call->ldc, call);
    multiply(&aside);
    copy_columns(call->c, call->ldc, aside.c, aside.ldc, call);
    free(aside.c);
}

void brim_blas_general_gemm(const blas_call *call) {
    brim_blas_log_call(call);
    const blas_argument bad = first_bad_argument(*call);
    if (bad != ARGUMENT_NONE) {
        brim_blas_report(call, bad);
        return;
    }
    const bool has_product = call->k > 0 && !is_zero(call->alpha);
    const bool keeps_c = call->beta.real == 1 && call->beta.imaginary == 0;
    if (call->m == 0 || call->n == 0 || (!has_product && keeps_c))
        return;
    const blas_call columns = as_column_major(*call);
    if (has_product && brim_blas_c_overlaps_input(&columns))
        multiply_aside(&columns);
    else
        multiply(&columns);
}
