/* Buffers. Their allocations and copies are events for tools. */
#include "base/error.h"
#include "runtime/device.h"
#include "tools/events.h"
#include "tools/memory.h"

#include <inttypes.h>

static brim_status check_not_negative(const char *name, int64_t value) {
    if (value < 0)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "buffer: %s (%" PRId64 ") must not be negative", name, value);
    return BRIM_OK;
}

brim_status brim_buffer_allocate(brim_device *device, int64_t bytes, brim_buffer *buffer) {
    if (!buffer)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "buffer: the result must not be NULL");
    *buffer = (brim_buffer){0};
    BRIM_TRY(brim_device_check_online("buffer", device));
    BRIM_TRY(check_not_negative("bytes", bytes));
    if (bytes == 0)
        return BRIM_OK;
    BRIM_TRY(device->backend->allocate(device, bytes, &buffer->handle));
    brim_memory_tell_allocated(device, buffer->handle, bytes);
    return BRIM_OK;
}

brim_status brim_buffer_free(brim_device *device, brim_buffer buffer) {
    if (!buffer.handle)
        return BRIM_OK;
    BRIM_TRY(brim_device_check_online("buffer", device));
    brim_memory_tell_freed(device, buffer.handle);
    return device->backend->free(device, buffer.handle);
}

static brim_status check_copy(const brim_queue *queue, brim_buffer buffer, const void *host,
                              int64_t bytes) {
    if (!queue)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "buffer: the queue must not be NULL");
    BRIM_TRY(check_not_negative("bytes", bytes));
    BRIM_TRY(check_not_negative("offset_bytes", buffer.offset_bytes));
    if (bytes && (!buffer.handle || !host))
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "buffer: the %s must not be NULL in a copy of %" PRId64 " bytes",
                         host ? "handle" : "host pointer", bytes);
    return BRIM_OK;
}

brim_status brim_buffer_write(brim_queue *queue, brim_buffer destination, const void *source,
                              int64_t bytes) {
    BRIM_TRY(check_copy(queue, destination, source, bytes));
    if (bytes == 0)
        return BRIM_OK;
    tool_span span;
    span_open(&span, queue,
              &(tool_event){EVENT_WRITE, BUFFER_LABEL, source, buffer_address(destination), bytes});
    return span_shut(&span, queue->device->backend->write(queue, destination, source, bytes));
}

brim_status brim_buffer_read(brim_queue *queue, void *destination, brim_buffer source,
                             int64_t bytes) {
    BRIM_TRY(check_copy(queue, source, destination, bytes));
    if (bytes == 0)
        return BRIM_OK;
    tool_span span;
    span_open(&span, queue,
              &(tool_event){EVENT_READ, BUFFER_LABEL, destination, buffer_address(source), bytes});
    return span_shut(&span, queue->device->backend->read(queue, destination, source, bytes));
}
