#include "runtime/cuda/kernel.h"

#include "runtime/cuda/device.h"
#include "runtime/cuda/driver.h"

static const cuda_limits *offline_limits(const cuda_kernel *kernel) {
    return ((const cuda_device *)kernel->device->state)->limits;
}

static brim_status load_function(const void *image, const char *name, cuda_kernel *kernel) {
    void *module;
    void *function;
    int static_bytes;
    BRIM_TRY(DRIVER_CALL(cuModuleLoadData, &module, image));
    BRIM_TRY(DRIVER_CALL(cuModuleGetFunction, &function, module, name));
    BRIM_TRY(DRIVER_CALL(cuFuncGetAttribute, &kernel->registers, DRIVER_FUNC_ATTRIBUTE_NUM_REGS,
                         function));
    BRIM_TRY(DRIVER_CALL(cuFuncGetAttribute, &static_bytes, DRIVER_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                         function));
    BRIM_TRY(DRIVER_CALL(cuFuncSetAttribute, function,
                         DRIVER_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                         (int)kernel->device->info.local_memory_bytes - static_bytes));
    BRIM_TRY(DRIVER_CALL(cuFuncSetAttribute, function,
                         DRIVER_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
    kernel->function = function;
    return BRIM_OK;
}

/* Loading allocates, which any capture in the process forbids unless this thread relaxes that. */
static brim_status load_despite_capture(const void *image, const char *name, cuda_kernel *kernel) {
    int mode = DRIVER_STREAM_CAPTURE_MODE_RELAXED;
    BRIM_TRY(DRIVER_CALL(cuThreadExchangeStreamCaptureMode, &mode));
    const brim_status status = load_function(image, name, kernel);
    brim_cuda_driver.cuThreadExchangeStreamCaptureMode(&mode);
    return status;
}

brim_status brim_cuda_kernel_load(const brim_device *device, const void *image, const char *name,
                                  int32_t offline_registers, cuda_kernel *kernel) {
    *kernel = (cuda_kernel){.device = device, .registers = offline_registers};
    if (device->info.offline)
        return BRIM_OK;
    BRIM_TRY(brim_cuda_enter_primary(device));
    const brim_status status = load_despite_capture(image, name, kernel);
    brim_cuda_leave(true);
    if (status != BRIM_OK)
        return BRIM_FAIL(status, "kernel %s did not load on %s: %s", name, device->info.name,
                         brim_last_error());
    return BRIM_OK;
}

brim_status brim_cuda_groups_per_unit(const cuda_kernel *kernel, int32_t threads,
                                      int32_t shared_bytes, int32_t *groups) {
    const brim_device_info *info = &kernel->device->info;
    *groups = 0;
    if (threads < 1 || threads > info->max_group_size || shared_bytes < 0 ||
        shared_bytes > info->local_memory_bytes)
        return BRIM_OK;
    if (info->offline) {
        *groups =
            brim_occupancy_groups(offline_limits(kernel), threads, kernel->registers, shared_bytes);
        return BRIM_OK;
    }
    BRIM_TRY(brim_cuda_enter_primary(kernel->device));
    const brim_status status = DRIVER_CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor, groups,
                                           kernel->function, threads, (size_t)shared_bytes);
    brim_cuda_leave(true);
    return status;
}

/* `attributes` has room for two, and must live as long as the result. */
static cu_launch_config configure(const cuda_launch *launch, void *stream,
                                  cu_launch_attribute *attributes) {
    unsigned count = 0;
    if (launch->cluster_size > 1)
        attributes[count++] = (cu_launch_attribute){DRIVER_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                                    {launch->cluster_size, 1, 1}};
    if (launch->overlap_previous)
        attributes[count++] =
            (cu_launch_attribute){DRIVER_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, {1}};
    return (cu_launch_config){.grid = {launch->groups, 1, 1},
                              .block = {launch->threads, 1, 1},
                              .shared_bytes = launch->shared_bytes,
                              .stream = stream,
                              .attributes = attributes,
                              .attribute_count = count};
}

static brim_status ask_for_clusters(const cuda_kernel *kernel, const cuda_launch *launch,
                                    int32_t *clusters) {
    cu_launch_attribute attributes[2];
    const cu_launch_config config = configure(launch, NULL, attributes);
    BRIM_TRY(brim_cuda_enter_primary(kernel->device));
    const cu_result result =
        brim_cuda_driver.cuOccupancyMaxActiveClusters(clusters, kernel->function, &config);
    brim_cuda_leave(true);
    if (result != DRIVER_ERROR_INVALID_CLUSTER_SIZE)
        return driver_status("cuOccupancyMaxActiveClusters", result);
    *clusters = 0;
    return BRIM_OK;
}

brim_status brim_cuda_resident_clusters(const cuda_kernel *kernel, int32_t threads,
                                        int32_t shared_bytes, int32_t cluster_size,
                                        int32_t *clusters) {
    int32_t groups;
    *clusters = 0;
    BRIM_TRY(brim_cuda_groups_per_unit(kernel, threads, shared_bytes, &groups));
    if (groups == 0 || cluster_size < 1 || cluster_size > MAX_CLUSTER_SIZE)
        return BRIM_OK;
    if (cluster_size == 1) {
        *clusters = groups * kernel->device->info.compute_units;
        return BRIM_OK;
    }
    if (kernel->device->info.offline) {
        *clusters = brim_occupancy_clusters(offline_limits(kernel), groups, cluster_size);
        return BRIM_OK;
    }
    const cuda_launch launch = {.groups = (uint32_t)cluster_size,
                                .threads = (uint32_t)threads,
                                .shared_bytes = (uint32_t)shared_bytes,
                                .cluster_size = (uint32_t)cluster_size};
    return ask_for_clusters(kernel, &launch, clusters);
}

static int swizzle_code(int32_t bytes) {
    return bytes == 128  ? DRIVER_TENSOR_MAP_SWIZZLE_128B
           : bytes == 64 ? DRIVER_TENSOR_MAP_SWIZZLE_64B
           : bytes == 32 ? DRIVER_TENSOR_MAP_SWIZZLE_32B
                         : DRIVER_TENSOR_MAP_SWIZZLE_NONE;
}

static int promotion_code(int32_t bytes) {
    return bytes == 256   ? DRIVER_TENSOR_MAP_L2_PROMOTION_L2_256B
           : bytes == 128 ? DRIVER_TENSOR_MAP_L2_PROMOTION_L2_128B
           : bytes == 64  ? DRIVER_TENSOR_MAP_L2_PROMOTION_L2_64B
                          : DRIVER_TENSOR_MAP_L2_PROMOTION_NONE;
}

brim_status brim_cuda_encode_tensor_map(const cuda_tensor_view *view, void *map) {
    static const uint32_t steps[3] = {1, 1, 1};
    const int type = view->element_bytes == 2 ? DRIVER_TENSOR_MAP_DATA_TYPE_UINT16
                                              : DRIVER_TENSOR_MAP_DATA_TYPE_UINT32;
    return DRIVER_CALL(cuTensorMapEncodeTiled, map, type, 3, (void *)view->address, view->sizes,
                       view->stride_bytes, view->box, steps, DRIVER_TENSOR_MAP_INTERLEAVE_NONE,
                       swizzle_code(view->swizzle_bytes), promotion_code(view->promotion_bytes),
                       DRIVER_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

brim_status brim_cuda_launch(const brim_queue *queue, const cuda_kernel *kernel,
                             const cuda_launch *launch, const void *parameters) {
    cu_launch_attribute attributes[2];
    const cu_launch_config config = configure(launch, queue->native, attributes);
    void *arguments[] = {(void *)parameters};
    return DRIVER_CALL(cuLaunchKernelEx, &config, kernel->function, arguments, NULL);
}
