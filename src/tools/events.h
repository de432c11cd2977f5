/*
 * Events that open or close a frame in a tool. Tools keep one stack, and some one current kernel,
 * so threads take turns. A call that must not wait for its turn runs at once, and is reported, with
 * no length, when the turn is next given up.
 */
#ifndef BRIM_TOOLS_EVENTS_H
#define BRIM_TOOLS_EVENTS_H

#include "tools/tool.h"

typedef enum event_kind {
    EVENT_FOR,
    EVENT_REDUCE,
    EVENT_SCAN,
    EVENT_FENCE,
    EVENT_WRITE, /* a copy from the host */
    EVENT_READ,
    EVENT_PUSH,
    EVENT_POP,
} event_kind;

typedef struct tool_event {
    event_kind kind;
    const char *label; /* never empty */
    const void *host;  /* these three describe a copy */
    const void *buffer;
    int64_t bytes;
} tool_event;

typedef struct tool_span {
    brim_queue *queue; /* NULL for a region */
    uint32_t epoch;    /* of the tool that hears of it, or 0 */
    bool has_turn;
} tool_span;

/* Call all three in this order, on one thread. Between the last two the turn is still held. */
void brim_span_begin(tool_span *span, brim_queue *queue, const tool_event *event);
void brim_span_end(const tool_span *span);
void brim_span_close(const tool_span *span);

/* The same, with the test for hooks, for what is not tuned. The second gives back `status`. */
static inline void span_open(tool_span *span, brim_queue *queue, const tool_event *event) {
    span->epoch = 0;
    if (hooks_are_on())
        brim_span_begin(span, queue, event);
}

static inline brim_status span_shut(const tool_span *span, brim_status status) {
    if (span->epoch) {
        brim_span_end(span);
        brim_span_close(span);
    }
    return status;
}

/* With the lock held: ends the open event and every open region, as tools abort otherwise. */
void brim_events_wind_up(tool_state *tool);

/* The fence that a tool may ask for. */
void brim_fence_for_tool(uint32_t device_id);

/* A NULL device is the host. */
brim_memory_space brim_memory_space_of(const brim_device *device);

#endif
