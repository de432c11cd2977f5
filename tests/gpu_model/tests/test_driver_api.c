/* Holds Brim's own account of CUDA against the toolkit's headers. */
#include "harness.h"
#include "runtime/cuda/driver_api.h"
#include "runtime/cuda/kernel.h"

#include <cuda.h>
#include <cuda_occupancy.h>

#define SAME_RESULT(name) _Static_assert((int)DRIVER_##name == (int)CUDA_##name, #name)
#define SAME(name) _Static_assert((int)DRIVER_##name == (int)CU_##name, #name)
#define SAME_SIZE(ours, theirs) _Static_assert(sizeof(ours) == sizeof(theirs), #ours)
#define SAME_FIELD(ours, our_field, theirs, their_field)                                           \
    _Static_assert(offsetof(ours, our_field) == offsetof(theirs, their_field), #our_field)

SAME_RESULT(SUCCESS);
SAME_RESULT(ERROR_OUT_OF_MEMORY);
SAME_RESULT(ERROR_NO_DEVICE);
SAME_RESULT(ERROR_INVALID_CLUSTER_SIZE);
SAME(DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
SAME(DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME(DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
SAME(DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME(DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME(DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
SAME(FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
SAME(FUNC_ATTRIBUTE_NUM_REGS);
SAME(FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
SAME(FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
SAME(LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
SAME(LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
SAME(STREAM_NON_BLOCKING);
SAME(STREAM_CAPTURE_MODE_RELAXED);
SAME(DEV_RESOURCE_TYPE_SM);
SAME(TENSOR_MAP_DATA_TYPE_UINT16);
SAME(TENSOR_MAP_DATA_TYPE_UINT32);
SAME(TENSOR_MAP_INTERLEAVE_NONE);
SAME(TENSOR_MAP_SWIZZLE_NONE);
SAME(TENSOR_MAP_SWIZZLE_32B);
SAME(TENSOR_MAP_SWIZZLE_64B);
SAME(TENSOR_MAP_SWIZZLE_128B);
SAME(TENSOR_MAP_L2_PROMOTION_NONE);
SAME(TENSOR_MAP_L2_PROMOTION_L2_64B);
SAME(TENSOR_MAP_L2_PROMOTION_L2_128B);
SAME(TENSOR_MAP_L2_PROMOTION_L2_256B);
SAME(TENSOR_MAP_FLOAT_OOB_FILL_NONE);

SAME_SIZE(cu_result, CUresult);
SAME_SIZE(cu_address, CUdeviceptr);
SAME_SIZE(cu_launch_attribute, CUlaunchAttribute);
SAME_FIELD(cu_launch_attribute, value[0], CUlaunchAttribute, value.clusterDim.x);
SAME_FIELD(cu_launch_attribute, value[2], CUlaunchAttribute, value.clusterDim.z);
SAME_SIZE(cu_launch_config, CUlaunchConfig);
SAME_FIELD(cu_launch_config, grid, CUlaunchConfig, gridDimX);
SAME_FIELD(cu_launch_config, block, CUlaunchConfig, blockDimX);
SAME_FIELD(cu_launch_config, shared_bytes, CUlaunchConfig, sharedMemBytes);
SAME_FIELD(cu_launch_config, stream, CUlaunchConfig, hStream);
SAME_FIELD(cu_launch_config, attributes, CUlaunchConfig, attrs);
SAME_FIELD(cu_launch_config, attribute_count, CUlaunchConfig, numAttrs);
SAME_SIZE(cu_device_resource, CUdevResource);
SAME_FIELD(cu_device_resource, multiprocessors, CUdevResource, sm.smCount);

/* cuda.h maps a name to its newest version, so this fails for a symbol that has been superseded. */
#define TEXT(symbol) #symbol
#define IS_CURRENT(symbol, parameters)                                                             \
    _Static_assert(sizeof &(symbol) && sizeof #symbol == sizeof TEXT(symbol), #symbol);
DRIVER_FUNCTIONS(IS_CURRENT)
DRIVER_GREEN_CONTEXT_FUNCTIONS(IS_CURRENT)

static int toolkit_groups(int threads, int registers, int shared_bytes) {
    const cudaOccDeviceProp h100 = {.computeMajor = 9,
                                    .maxThreadsPerBlock = 1024,
                                    .maxThreadsPerMultiprocessor = 2048,
                                    .regsPerBlock = 65536,
                                    .regsPerMultiprocessor = 65536,
                                    .warpSize = 32,
                                    .sharedMemPerBlock = 49152,
                                    .sharedMemPerMultiprocessor = 233472,
                                    .numSms = 132,
                                    .sharedMemPerBlockOptin = 232448,
                                    .reservedSharedMemPerBlock = 1024};
    const cudaOccFuncAttributes function = {.maxThreadsPerBlock = 1024,
                                            .numRegs = registers,
                                            .shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
                                            .maxDynamicSharedSizeBytes = 232448,
                                            .numBlockBarriers = 1};
    const cudaOccDeviceState state = {.carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT};
    cudaOccResult result;
    const cudaOccError error = cudaOccMaxActiveBlocksPerMultiprocessor(
        &result, &h100, &function, &state, threads, (size_t)shared_bytes);
    return error == CUDA_OCC_SUCCESS ? result.activeBlocksPerMultiprocessor : -1;
}

static void check_groups(const brim_device *device, int threads, int registers, int shared_bytes) {
    cuda_kernel kernel;
    int32_t groups;
    test_context("%d threads, %d registers, %d shared bytes", threads, registers, shared_bytes);
    CHECK_OK(brim_cuda_kernel_load(device, NULL, "any", registers, &kernel));
    CHECK_OK(brim_cuda_groups_per_unit(&kernel, threads, shared_bytes, &groups));
    CHECK_EQUAL(groups, toolkit_groups(threads, registers, shared_bytes));
}

TEST(occupancy_of_the_described_h100_is_the_toolkits) {
    static const int shared_bytes[] = {0,     1,      6272,   6273,   49152, 76800,
                                       76801, 115712, 115713, 232448, 232449};
    brim_device *device;
    CHECK_OK(brim_device_open("h100", &device));
    for (int threads = 1; threads <= 1025; threads += threads % 32 ? 31 : 1) {
        for (int registers = 1; registers <= 255; registers++) {
            for (size_t index = 0; index < sizeof shared_bytes / sizeof *shared_bytes; index++)
                check_groups(device, threads, registers, shared_bytes[index]);
        }
    }
}
