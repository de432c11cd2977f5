/* The CPU as a device: its memory is the host's, and work is done before its call returns. */
#include "base/error.h"
#include "runtime/cpu/machine.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUFFER_ALIGNMENT_BYTES = 256
};

static int32_t count_devices(const char **absent_reason) {
    *absent_reason = NULL;
    return 1;
}

static brim_status open_device(int32_t ordinal, brim_device *device) {
    static cpu_machine machine;
    (void)ordinal;
    brim_cpu_describe(&machine, &device->info);
    device->state = &machine;
    return BRIM_OK;
}

static brim_status allocate(brim_device *device, int64_t bytes, void **handle) {
    (void)device;
    if (posix_memalign(handle, BUFFER_ALIGNMENT_BYTES, (size_t)bytes) != 0)
        return BRIM_FAIL(BRIM_ERROR_OUT_OF_MEMORY, "cpu: no memory for %" PRId64 " bytes", bytes);
    return BRIM_OK;
}

static brim_status release(brim_device *device, void *handle) {
    (void)device;
    free(handle);
    return BRIM_OK;
}

static brim_status write_buffer(brim_queue *queue, brim_buffer to, const void *from,
                                int64_t bytes) {
    (void)queue;
    memmove(buffer_address(to), from, (size_t)bytes);
    return BRIM_OK;
}

static brim_status read_buffer(brim_queue *queue, void *to, brim_buffer from, int64_t bytes) {
    (void)queue;
    memmove(to, buffer_address(from), (size_t)bytes);
    return BRIM_OK;
}

const runtime_backend brim_cpu_runtime = {
    .name = "cpu",
    .kind = BRIM_BACKEND_CPU,
    .kernels = &brim_cpu_kernels,
    .count_devices = count_devices,
    .open_device = open_device,
    .allocate = allocate,
    .free = release,
    .write = write_buffer,
    .read = read_buffer,
};
