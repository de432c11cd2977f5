/* Checking a caller's preference, and applying the settings to it. */
#ifndef BRIM_GEMM_PREFERENCE_H
#define BRIM_GEMM_PREFERENCE_H

#include <brim/gemm_plan.h>

/* `callers` may be NULL, which is all zeros. */
brim_status brim_gemm_preference_read(const brim_device *device,
                                      const brim_gemm_preference *callers,
                                      brim_gemm_preference *preference);

#endif
