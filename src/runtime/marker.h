/* Points in a queue's work, to wait for or to time. None disturbs a graph capture. */
#ifndef BRIM_RUNTIME_MARKER_H
#define BRIM_RUNTIME_MARKER_H

#include "runtime/device.h"

#include <stdbool.h>

/* It may outlive its queue. */
typedef struct queue_marker {
    const brim_device *device; /* NULL if it is on the host's clock */
    void *native;
    double host_seconds;
} queue_marker;

/* A back end whose work is done when its call returns has none of these. */
struct marker_backend {
    bool (*is_capturing)(const brim_queue *queue); /* may be NULL */
    void *(*place)(const brim_queue *queue);       /* NULL on failure */
    bool (*is_reached)(const queue_marker *marker, bool wait);
    double (*seconds_between)(const queue_marker *start, const queue_marker *end);
    void (*release)(const queue_marker *marker);
};

/* For these two, a NULL queue is the host. */
bool brim_queue_is_capturing(const brim_queue *queue);

/* Marks the end of the work submitted so far. It fails during a capture. */
bool brim_marker_place(const brim_queue *queue, queue_marker *marker);

/* A device that has failed has reached every marker; the program's next call will say so. */
bool brim_marker_is_reached(const queue_marker *marker);
void brim_marker_wait(const queue_marker *marker);

/* Of two markers on one queue that have been reached; NaN if the device cannot tell. */
double brim_marker_seconds_between(const queue_marker *start, const queue_marker *end);

void brim_marker_release(const queue_marker *marker);

/* On a clock that never goes back. */
double brim_host_seconds(void);

#endif
