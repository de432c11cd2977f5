/* Waiting for a queue, which tools see as a fence. */
#include "base/error.h"
#include "runtime/device.h"
#include "tools/events.h"

brim_status brim_queue_finish(brim_queue *queue) {
    if (!queue)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "queue must not be NULL");
    tool_span span;
    span_open(&span, queue, &(tool_event){.kind = EVENT_FENCE, .label = "brim_queue_finish"});
    return span_shut(&span, queue->device->backend->finish ? queue->device->backend->finish(queue)
                                                           : BRIM_OK);
}
