#include "runtime/opencl/library.h"

#include "base/settings.h"
#include "base/symbols.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PLATFORMS = 16
};

opencl_library brim_opencl;

static void *listed[MAX_OPENCL_DEVICES];
static int32_t device_count;
static char reason[512];

#define SET_REASON(...) ((void)snprintf(reason, sizeof reason, __VA_ARGS__))

brim_status brim_opencl_fail(const char *symbol, int32_t error) {
    const bool no_memory = error == OPENCL_MEM_OBJECT_ALLOCATION_FAILURE ||
                           error == OPENCL_OUT_OF_HOST_MEMORY ||
                           error == OPENCL_INVALID_BUFFER_SIZE;
    return BRIM_FAIL(no_memory ? BRIM_ERROR_OUT_OF_MEMORY : BRIM_ERROR_DRIVER,
                     "OpenCL: %s failed with error %d%s", symbol, error,
                     no_memory                          ? ": out of memory"
                     : error == OPENCL_OUT_OF_RESOURCES ? ": out of resources"
                                                        : "");
}

brim_status brim_opencl_get_whole(const char *symbol,
                                  int32_t (*get)(void *, OPENCL_INFO_PARAMETERS), void *object,
                                  uint32_t name, char **answer, size_t *bytes) {
    size_t needed = 0;
    BRIM_TRY(opencl_status(symbol, get(object, name, 0, NULL, &needed)));
    *answer = calloc(needed + 1, 1);
    if (!*answer)
        return BRIM_FAIL(BRIM_ERROR_OUT_OF_MEMORY, "OpenCL: out of host memory");
    if (bytes)
        *bytes = needed;
    return opencl_status(symbol, get(object, name, needed, *answer, NULL));
}

static const wanted_symbol functions[] = {
#define FUNCTION(result, symbol, parameters) {#symbol, (void *)&brim_opencl.symbol, false},
    OPENCL_FUNCTIONS(FUNCTION)};

/* Platform by platform, as clinfo lists them. A platform that fails hides no other. */
static void list_devices(void) {
    const uint64_t types =
        OPENCL_DEVICE_TYPE_CPU | OPENCL_DEVICE_TYPE_GPU | OPENCL_DEVICE_TYPE_ACCELERATOR;
    void *platforms[MAX_PLATFORMS];
    uint32_t platform_count = 0;
    if (brim_opencl.clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != OPENCL_SUCCESS)
        return;
    for (uint32_t i = 0; i < platform_count && i < MAX_PLATFORMS; i++) {
        const uint32_t room = (uint32_t)(MAX_OPENCL_DEVICES - device_count);
        uint32_t count = 0;
        if (room > 0 && brim_opencl.clGetDeviceIDs(platforms[i], types, room, listed + device_count,
                                                   &count) == OPENCL_SUCCESS)
            device_count += (int32_t)(count < room ? count : room);
    }
}

static void load_library(void) {
    const char *chosen = brim_settings()->opencl_library;
    const char *path = chosen ? chosen : "libOpenCL.so.1";
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        SET_REASON("the OpenCL library did not load (%.300s); %s", dlerror(),
                   chosen ? "correct or unset BRIM_OPENCL_LIBRARY"
                          : "install a loader, such as ocl-icd-libopencl1, or give its path in "
                            "BRIM_OPENCL_LIBRARY");
        return;
    }
    const char *missing =
        brim_symbols_find(library, functions, sizeof functions / sizeof *functions);
    if (missing) {
        SET_REASON("%.300s lacks %s; Brim needs OpenCL 1.2 or later", path, missing);
        dlclose(library);
        return;
    }
    list_devices();
    if (device_count == 0)
        SET_REASON("OpenCL sees no device; install a driver, such as pocl-opencl-icd, and check "
                   "that a file in /etc/OpenCL/vendors names it");
}

int32_t brim_opencl_count_devices(const char **absent_reason) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    *absent_reason = reason;
    return device_count;
}

void *brim_opencl_listed_device(int32_t ordinal) {
    return listed[ordinal];
}
