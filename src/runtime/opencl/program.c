/* Building a program: from its binary in the cache, or else from its source. */
#include "runtime/cache.h"
#include "runtime/opencl/kernel.h"

#include <stdlib.h>
#include <string.h>

static brim_status out_of_memory(void) {
    return BRIM_FAIL(BRIM_ERROR_OUT_OF_MEMORY, "kernel: out of host memory");
}

/* OpenCL takes its options as one line. NULL if there is no memory. */
static char *join_options(const char *const *options) {
    static const char keep_argument_kinds[] = "-cl-kernel-arg-info";
    size_t bytes = sizeof keep_argument_kinds;
    for (const char *const *option = options; *option; option++)
        bytes += strlen(*option) + 1;
    char *line = calloc(bytes, 1);
    char *end = line ? stpcpy(line, keep_argument_kinds) : NULL;
    for (const char *const *option = options; line && *option; option++)
        end = stpcpy(stpcpy(end, " "), *option);
    return line;
}

/* NULL if there is none, or if the driver no longer takes it. */
static void *load_binary(const opencl_device *device, const cache_key *key, const char *options) {
    size_t bytes = 0;
    unsigned char *binary = brim_cache_load(key, &bytes);
    if (!binary)
        return NULL;
    void *program = brim_opencl.clCreateProgramWithBinary(
        device->context, 1, &device->id, &bytes, (const unsigned char **)&binary, NULL, NULL);
    if (program && brim_opencl.clBuildProgram(program, 1, &device->id, options, NULL, NULL) !=
                       OPENCL_SUCCESS) {
        brim_opencl.clReleaseProgram(program);
        program = NULL;
    }
    free(binary);
    return program;
}

/* A program has a place for each device of its context, and one of them is filled. */
static void store_binary(const cache_key *key, void *program) {
    size_t sizes[MAX_OPENCL_DEVICES] = {0};
    unsigned char *binaries[MAX_OPENCL_DEVICES] = {0};
    size_t used = 0;
    if (brim_opencl.clGetProgramInfo(program, OPENCL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes,
                                     &used) != OPENCL_SUCCESS)
        return;
    size_t own = 0;
    while (own < MAX_OPENCL_DEVICES && sizes[own] == 0)
        own++;
    if (own == MAX_OPENCL_DEVICES)
        return;
    binaries[own] = malloc(sizes[own]);
    if (binaries[own] && brim_opencl.clGetProgramInfo(program, OPENCL_PROGRAM_BINARIES, used,
                                                      (void *)binaries, NULL) == OPENCL_SUCCESS)
        brim_cache_store(key, binaries[own], sizes[own]);
    free(binaries[own]);
}

static brim_status fail_with_log(const opencl_device *device, const brim_kernel_source *source,
                                 const char *options, void *program, int32_t error) {
    if (error != OPENCL_BUILD_PROGRAM_FAILURE && error != OPENCL_INVALID_BUILD_OPTIONS)
        return brim_opencl_fail("clBuildProgram", error);
    size_t bytes = 0;
    brim_opencl.clGetProgramBuildInfo(program, device->id, OPENCL_PROGRAM_BUILD_LOG, 0, NULL,
                                      &bytes);
    char *log = calloc(bytes + 1, 1);
    if (!log)
        return out_of_memory();
    brim_opencl.clGetProgramBuildInfo(program, device->id, OPENCL_PROGRAM_BUILD_LOG, bytes, log,
                                      NULL);
    if (error == OPENCL_INVALID_BUILD_OPTIONS)
        brim_set_error("kernel: the compiler refused the options (%.1000s):\n%s", options, log);
    else
        brim_set_error("kernel: %s did not compile:\n%s", source->file_name, log);
    free(log);
    return BRIM_ERROR_COMPILE;
}

static brim_status build_source(const opencl_device *device, const brim_kernel_source *source,
                                const char *options, void **program) {
    const char *text = source->text;
    int32_t error = 0;
    *program = brim_opencl.clCreateProgramWithSource(device->context, 1, &text, NULL, &error);
    BRIM_TRY(opencl_status("clCreateProgramWithSource", error));
    error = brim_opencl.clBuildProgram(*program, 1, &device->id, options, NULL, NULL);
    if (error == OPENCL_SUCCESS)
        return BRIM_OK;
    const brim_status status = fail_with_log(device, source, options, *program, error);
    brim_opencl.clReleaseProgram(*program);
    return status;
}

brim_status brim_opencl_build(const opencl_device *device, const brim_kernel_source *source,
                              void **program, int32_t *from_cache) {
    char *options = join_options(source->options);
    if (!options)
        return out_of_memory();
    brim_kernel_source whole = *source;
    whole.entry = ""; /* a binary holds all the kernels of its text */
    const cache_key key = {.source = &whole, .target = device->model, .compiler = device->compiler};
    *program = load_binary(device, &key, options);
    *from_cache = *program != NULL;
    const brim_status status =
        *from_cache ? BRIM_OK : build_source(device, source, options, program);
    if (status == BRIM_OK && !*from_cache)
        store_binary(&key, *program);
    free(options);
    return status;
}
