/* What every planning call starts from: its arguments, checked and opened on a back end. */
#ifndef BRIM_GEMM_REQUEST_H
#define BRIM_GEMM_REQUEST_H

#include "base/sized.h"
#include "gemm/backend.h"
#include "gemm/problem.h"

#define GEMM_SOLUTION_FIRST_SIZE BRIM_SIZE_THROUGH(brim_gemm_solution, predicted_seconds)

/* `task` points at `problem`, so a request is never copied. */
typedef struct gemm_request {
    const gemm_backend *backend;
    brim_gemm_problem problem;
    gemm_footprints footprints;
    brim_gemm_preference preference;
    gemm_task task;
} gemm_request;

static inline const gemm_backend *brim_gemm_backend(const brim_device *device) {
    if (device->info.backend == BRIM_BACKEND_OPENCL)
        return &brim_opencl_gemm;
    return device->info.backend == BRIM_BACKEND_CUDA ? &brim_cuda_gemm : &brim_cpu_gemm;
}

/* Lowers the task's compute units to a budget, of which 0 is none. */
void brim_gemm_task_set_budget(gemm_task *task, int32_t budget);

/* For a search: the task has the compute units that the preference and the settings leave. */
brim_status brim_gemm_request_open(gemm_request *request, brim_device *device,
                                   const brim_gemm_problem *problem,
                                   const brim_gemm_preference *preference);

/* For a solution that is already decided: neither a preference nor a setting applies. */
brim_status brim_gemm_request_open_decided(gemm_request *request, brim_device *device,
                                           const brim_gemm_problem *problem);

#endif
