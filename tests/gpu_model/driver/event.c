/* The stand-in driver's events, on the host's clock, and streams that claim to be captured. */
#include "stand_in.h"

#include <stdlib.h>
#include <time.h>

/* An event is not ready when it is first asked, as a real device runs behind the host. */
typedef struct model_event {
    double milliseconds;
    bool is_ready;
} model_event;

static void *_Atomic captured_stream;
static _Atomic int64_t waits;

void brim_model_pretend_capture(void *stream) {
    captured_stream = stream;
}

int64_t brim_model_event_waits(void) {
    return waits;
}

cu_result cuStreamIsCapturing(void *stream, int *status) {
    *status = stream && stream == captured_stream;
    return DRIVER_SUCCESS;
}

cu_result cuEventCreate(void **event, unsigned flags) {
    REQUIRE_CONTEXT();
    REQUIRE(flags == 0, INVALID_VALUE, "flags (%u) must be 0", flags);
    *event = calloc(1, sizeof(model_event));
    return *event ? DRIVER_SUCCESS : refuse(DRIVER_ERROR_OUT_OF_MEMORY, "out of memory");
}

cu_result cuEventRecord(void *event, void *stream) {
    if (stream && stream == captured_stream)
        abort(); /* it would become part of the caller's graph */
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    *(model_event *)event = (model_event){1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec, 0};
    return DRIVER_SUCCESS;
}

cu_result cuEventQuery(void *event) {
    model_event *own = event;
    const bool was_ready = own->is_ready;
    own->is_ready = true;
    return was_ready ? DRIVER_SUCCESS : DRIVER_ERROR_NOT_READY;
}

cu_result cuEventSynchronize(void *event) {
    waits++;
    ((model_event *)event)->is_ready = true;
    return DRIVER_SUCCESS;
}

cu_result cuEventElapsedTime(float *milliseconds, void *start, void *end) {
    const model_event *first = start;
    const model_event *last = end;
    *milliseconds = (float)(last->milliseconds - first->milliseconds);
    return last->is_ready ? DRIVER_SUCCESS : DRIVER_ERROR_NOT_READY;
}

cu_result cuEventDestroy_v2(void *event) {
    free(event);
    return DRIVER_SUCCESS;
}
