/* With no lock and nothing tied to a thread, a fork or a thread's exit needs no care. */
#include "workspace.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    MAX_SPARES = 64,
    LINE_BYTES = 128, /* keeps threads' partial sums off each other's cache lines */
};

static _Atomic(void *) spares[MAX_SPARES];

void *brim_blas_workspace_borrow(void) {
    for (int index = 0; index < MAX_SPARES; index++) {
        void *spare = atomic_load(&spares[index]) ? atomic_exchange(&spares[index], NULL) : NULL;
        if (spare)
            return spare;
    }
    return aligned_alloc(LINE_BYTES, BLAS_WORKSPACE_BYTES);
}

void brim_blas_workspace_return(void *workspace) {
    for (int index = 0; index < MAX_SPARES; index++) {
        void *vacant = NULL;
        if (!atomic_load(&spares[index]) &&
            atomic_compare_exchange_strong(&spares[index], &vacant, workspace))
            return;
    }
    free(workspace);
}
