#include "runtime/marker.h"

#include <time.h>

double brim_host_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

bool brim_queue_is_capturing(const brim_queue *queue) {
    const marker_backend *markers = queue ? queue->device->backend->markers : NULL;
    return markers && markers->is_capturing && markers->is_capturing(queue);
}

bool brim_marker_place(const brim_queue *queue, queue_marker *marker) {
    const marker_backend *markers = queue ? queue->device->backend->markers : NULL;
    if (!markers) {
        *marker = (queue_marker){.host_seconds = brim_host_seconds()};
        return true;
    }
    void *native = brim_queue_is_capturing(queue) ? NULL : markers->place(queue);
    *marker = (queue_marker){.device = native ? queue->device : NULL, .native = native};
    return native != NULL;
}

bool brim_marker_is_reached(const queue_marker *marker) {
    return !marker->device || marker->device->backend->markers->is_reached(marker, false);
}

void brim_marker_wait(const queue_marker *marker) {
    if (marker->device)
        marker->device->backend->markers->is_reached(marker, true);
}

double brim_marker_seconds_between(const queue_marker *start, const queue_marker *end) {
    return start->device ? start->device->backend->markers->seconds_between(start, end)
                         : end->host_seconds - start->host_seconds;
}

void brim_marker_release(const queue_marker *marker) {
    if (marker->device)
        marker->device->backend->markers->release(marker);
}
