/* The stand-in driver's modules, launch queries and launches. */
#include "machine/machine.h"
#include "model_primitives.h"
#include "runtime/cuda/device.h"
#include "stand_in.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_SHARED_BYTES = 48 * 1024,
    PORTABLE_CLUSTER_SIZE = 8,
    MAX_PARAMETER_BYTES = 4096,
    OUT_OF_RESOURCES = 701,
};

typedef struct function {
    struct function *next;
    const model_kernel *kernel;
    int shared_bytes_allowed;
    int cluster_size_allowed;
} function;

/* The image is not read: a kernel is found by its name, among those compiled into this library. */
cu_result cuModuleLoadData(void **module, const void *image) {
    (void)image;
    REQUIRE_CONTEXT();
    Dl_info self;
    *module = dladdr(&machine_lock, &self) ? dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD) : NULL;
    return *module ? DRIVER_SUCCESS : refuse(NOT_FOUND, "the model cannot find its own library");
}

cu_result cuModuleGetFunction(void **handle, void *module, const char *name) {
    static function *functions; /* they live for good */
    char symbol[256];
    (void)snprintf(symbol, sizeof symbol, "brim_model_kernel_%s", name);
    const model_kernel *kernel = dlsym(module, symbol);
    REQUIRE(kernel, NOT_FOUND, "the model has no kernel %s", name);
    function *fresh = malloc(sizeof *fresh);
    REQUIRE(fresh, DRIVER_ERROR_OUT_OF_MEMORY, "out of memory");
    pthread_mutex_lock(&machine_lock);
    *fresh = (function){functions, kernel, DEFAULT_SHARED_BYTES, PORTABLE_CLUSTER_SIZE};
    *handle = functions = fresh;
    pthread_mutex_unlock(&machine_lock);
    return DRIVER_SUCCESS;
}

/* A multiprocessor of the model is that of an H100. */
static const cuda_limits *limits(void) {
    brim_device h100;
    brim_offline_h100_runtime.open_device(0, &h100);
    return ((const cuda_device *)h100.state)->limits;
}

/* As many as the launch bounds leave, which is what a kernel that calls setmaxnreg gets. */
static int registers_of(const model_kernel *kernel) {
    const int warpgroups = (kernel->threads * kernel->groups - 1) / WARPGROUP_THREADS + 1;
    const int registers = limits()->registers_per_unit / WARPGROUP_THREADS / warpgroups / 8 * 8;
    return registers < 255 ? registers : 255;
}

cu_result cuFuncGetAttribute(int *value, int attribute, void *handle) {
    REQUIRE(attribute == DRIVER_FUNC_ATTRIBUTE_NUM_REGS ||
                attribute == DRIVER_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
            INVALID_VALUE, "the model lacks function attribute %d", attribute);
    const function *target = handle;
    *value = attribute == DRIVER_FUNC_ATTRIBUTE_NUM_REGS ? registers_of(target->kernel) : 0;
    return DRIVER_SUCCESS;
}

cu_result cuFuncSetAttribute(void *handle, int attribute, int value) {
    function *target = handle;
    if (attribute == DRIVER_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)
        target->cluster_size_allowed = value ? MAX_CLUSTER_BLOCKS : PORTABLE_CLUSTER_SIZE;
    else if (attribute == DRIVER_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0 &&
             value <= limits()->shared_bytes_per_group)
        target->shared_bytes_allowed = value;
    else
        return refuse(INVALID_VALUE, "function attribute %d cannot be %d", attribute, value);
    return DRIVER_SUCCESS;
}

cu_result cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, void *handle, int threads,
                                                      size_t shared_bytes) {
    REQUIRE_CONTEXT();
    const function *target = handle;
    *blocks = 0;
    if (threads <= target->kernel->threads && shared_bytes <= (size_t)target->shared_bytes_allowed)
        *blocks = brim_occupancy_groups(limits(), threads, registers_of(target->kernel),
                                        (int32_t)shared_bytes);
    return DRIVER_SUCCESS;
}

static cu_result read_config(const cu_launch_config *config, function *target, launch *request) {
    *request = (launch){.entry = target->kernel->entry,
                        .parameter_bytes = target->kernel->parameter_bytes,
                        .blocks = config->grid[0],
                        .threads = (int32_t)config->block[0],
                        .cluster_size = 1,
                        .registers = registers_of(target->kernel),
                        .shared_bytes = config->shared_bytes};
    REQUIRE(config->grid[1] == 1 && config->grid[2] == 1 && config->block[1] == 1 &&
                config->block[2] == 1,
            INVALID_VALUE, "the model lacks grids and blocks of several dimensions");
    for (unsigned index = 0; index < config->attribute_count; index++) {
        const cu_launch_attribute *attribute = &config->attributes[index];
        if (attribute->id == DRIVER_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
            request->overlaps_previous = attribute->value[0];
        else if (attribute->id == DRIVER_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION &&
                 attribute->value[1] == 1 && attribute->value[2] == 1)
            request->cluster_size = (int32_t)attribute->value[0];
        else
            return refuse(INVALID_VALUE, "the model lacks launch attribute %d", attribute->id);
    }
    REQUIRE(request->blocks >= 1 && request->blocks <= INT32_MAX, INVALID_VALUE,
            "the grid (%u) must be from 1 to 2^31 - 1", request->blocks);
    REQUIRE(request->cluster_size >= 1 && request->cluster_size <= target->cluster_size_allowed &&
                request->blocks % request->cluster_size == 0,
            DRIVER_ERROR_INVALID_CLUSTER_SIZE,
            "the cluster size (%d) must be from 1 to %d and divide the grid (%u)",
            request->cluster_size, target->cluster_size_allowed, request->blocks);
    int per_unit = 0;
    const cu_result result = cuOccupancyMaxActiveBlocksPerMultiprocessor(
        &per_unit, target, request->threads, request->shared_bytes);
    request->resident_clusters = stream_units(config->stream) / request->cluster_size * per_unit;
    return result;
}

cu_result cuOccupancyMaxActiveClusters(int *clusters, void *handle,
                                       const cu_launch_config *config) {
    launch request;
    const cu_result result = read_config(config, handle, &request);
    *clusters = request.resident_clusters;
    return result;
}

static cu_result run(launch *request, const void *parameters, int64_t seed) {
    static _Alignas(128) char constant_bank[MAX_PARAMETER_BYTES];
    static uint64_t launches;
    REQUIRE(request->parameter_bytes <= sizeof constant_bank, INVALID_VALUE,
            "the parameters (%u bytes) are too large", request->parameter_bytes);
    request->parameters = memcpy(constant_bank, parameters, request->parameter_bytes);
    request->seed = ((uint64_t)seed << 32) + ++launches * UINT64_C(0x9E3779B97F4A7C15);
    const char *failure = run_launch(request);
    REQUIRE(!failure, LAUNCH_FAILED, "GPU model, seed %" PRId64 ", launch %" PRIu64 ": %s", seed,
            launches, failure);
    return DRIVER_SUCCESS;
}

cu_result cuLaunchKernelEx(const cu_launch_config *config, void *handle, void **parameters,
                           void **extra) {
    REQUIRE(parameters && !extra, INVALID_VALUE, "the model takes parameters as pointers only");
    launch request;
    int64_t seed = 0;
    int64_t resident_blocks = INT32_MAX;
    cu_result result = read_config(config, handle, &request);
    result = result ? result : read_knob("BRIM_MODEL_SEED", 0, UINT32_MAX, &seed);
    result = result ? result : read_knob("BRIM_MODEL_RESIDENT", 1, INT32_MAX, &resident_blocks);
    if (result != DRIVER_SUCCESS)
        return result;
    REQUIRE(request.resident_clusters > 0, OUT_OF_RESOURCES,
            "no cluster of %d blocks fits, each of %d threads and %u shared bytes",
            request.cluster_size, request.threads, request.shared_bytes);
    const int32_t allowed = (int32_t)resident_blocks / request.cluster_size;
    if (allowed < request.resident_clusters)
        request.resident_clusters = allowed ? allowed : 1;
    pthread_mutex_lock(&machine_lock);
    result = run(&request, parameters[0], seed);
    pthread_mutex_unlock(&machine_lock);
    return result;
}
