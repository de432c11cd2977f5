/* The OpenCL back end, whose catalogue is empty. */
#include "gemm/backend.h"

#include "base/error.h"

static const gemm_kernel *kernel_at(const brim_device *device, int32_t index) {
    (void)device;
    (void)index;
    return NULL;
}

static brim_status open_task(gemm_task *task) {
    return BRIM_FAIL(BRIM_ERROR_UNSUPPORTED, "gemm: %s has no kernels", task->device->info.name);
}

const gemm_backend brim_opencl_gemm = {.kernel = kernel_at, .open = open_task};
