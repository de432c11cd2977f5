/* Making and destroying kernels. */
#include "runtime/kernel.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/sized.h"

#include <stdlib.h>
#include <string.h>

static void release(brim_kernel *kernel) {
    kernel->device->backend->kernels->destroy(kernel);
    free((char *)kernel->info.name);
}

brim_status brim_kernel_adopt(brim_kernel *made, const char *name, brim_kernel **kernel) {
    made->info.struct_size = sizeof made->info;
    if (!made->info.name)
        made->info.name = strdup(name);
    *kernel = made->info.name ? malloc(sizeof **kernel) : NULL;
    if (!*kernel) {
        release(made);
        return BRIM_FAIL(BRIM_ERROR_OUT_OF_MEMORY, "kernel: out of host memory");
    }
    **kernel = *made;
    return BRIM_OK;
}

brim_status brim_kernel_clear_result(brim_kernel **kernel) {
    if (!kernel)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "kernel: the result must not be NULL");
    *kernel = NULL;
    return BRIM_OK;
}

static brim_status begin(const brim_device *device, brim_kernel **kernel) {
    BRIM_TRY(brim_kernel_clear_result(kernel));
    if (!device)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "kernel: the device must not be NULL");
    if (!device->backend->kernels)
        return BRIM_FAIL(BRIM_ERROR_UNSUPPORTED, "kernel: %s has no kernels", device->info.name);
    return BRIM_OK;
}

static brim_status only_callbacks(const brim_device *device) {
    return BRIM_FAIL(BRIM_ERROR_UNSUPPORTED,
                     "kernel: on %s a kernel is a C function; see brim_kernel_from_callback",
                     device->info.name);
}

static brim_status read_source(const brim_kernel_source *callers, brim_kernel_source *source) {
    static const char *const no_options[] = {NULL};
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    BRIM_TRY(brim_sized_read("kernel: source", callers,
                             BRIM_SIZE_THROUGH(brim_kernel_source, file_name), source,
                             sizeof *source));
    if (!source->text)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "kernel: the text must not be NULL");
    if (!source->entry || !*source->entry)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "kernel: the entry must name a kernel");
    if (strncmp(source->text, byte_order_mark, strlen(byte_order_mark)) == 0)
        source->text += strlen(byte_order_mark);
    if (!source->options)
        source->options = no_options;
    if (!source->file_name)
        source->file_name = "source";
    return BRIM_OK;
}

brim_status brim_kernel_compile(brim_device *device, const brim_kernel_source *source,
                                brim_kernel **kernel) {
    brim_kernel_source own;
    BRIM_TRY(begin(device, kernel));
    BRIM_TRY(read_source(source, &own));
    if (!device->backend->kernels->compile)
        return only_callbacks(device);
    brim_kernel made = {.device = device, .source_hash = hash_text(HASH_START, own.text)};
    for (const char *const *option = own.options; *option; option++)
        made.source_hash = hash_text(made.source_hash, *option);
    BRIM_TRY(device->backend->kernels->compile(&own, &made));
    brim_log("kernel %s for %s: %s", own.entry, device->info.name,
             made.info.from_cache ? "found in the cache" : "compiled");
    return brim_kernel_adopt(&made, own.entry, kernel);
}

brim_status brim_kernel_wrap(brim_device *device, void *native, brim_kernel **kernel) {
    BRIM_TRY(begin(device, kernel));
    BRIM_TRY(brim_device_check_online("kernel", device));
    if (!device->backend->kernels->wrap)
        return only_callbacks(device);
    if (!native)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "kernel: native must not be NULL");
    brim_kernel made = {.device = device};
    BRIM_TRY(device->backend->kernels->wrap(native, &made));
    return brim_kernel_adopt(&made, "kernel", kernel);
}

void brim_kernel_destroy(brim_kernel *kernel) {
    if (kernel)
        release(kernel);
    free(kernel);
}

brim_status brim_kernel_check_queue(const char *what, const brim_kernel *kernel,
                                    const brim_queue *queue) {
    if (!kernel)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "%s: the kernel must not be NULL", what);
    if (queue && queue->device != kernel->device)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "%s: the queue's device (%s) must be the kernel's (%s)", what,
                         queue->device->info.name, kernel->device->info.name);
    return BRIM_OK;
}

brim_status brim_kernel_get_info(const brim_kernel *kernel, brim_kernel_info *info) {
    BRIM_TRY(brim_kernel_check_queue("kernel info", kernel, NULL));
    return brim_sized_write("kernel info", info, BRIM_SIZE_THROUGH(brim_kernel_info, from_cache),
                            &kernel->info, sizeof kernel->info);
}
