/* What the library writes to stderr, bad arguments aside. */
#ifndef BRIM_BLAS_LOG_H
#define BRIM_BLAS_LOG_H

#include "call.h"

/* Whether BRIM_LOG is 1. */
bool brim_blas_logs(void);

void brim_blas_log_call(const blas_call *call);

/* BLAS has no status to return, so this prints: once for each status, or always with the log on. */
void brim_blas_warn(brim_status status, const char *symbol, const char *cause, const char *effect);

#endif
