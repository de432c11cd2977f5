/* Workspaces, which let threads share K. Each has one borrower at a time. */
#ifndef BRIM_BLAS_WORKSPACE_H
#define BRIM_BLAS_WORKSPACE_H

enum {
    /* Address space, mostly: only the pages that a plan uses are ever touched. */
    BLAS_WORKSPACE_BYTES = 4 << 20
};

/* NULL if memory is short. Return it, or free it. */
void *brim_blas_workspace_borrow(void);
void brim_blas_workspace_return(void *workspace);

#endif
