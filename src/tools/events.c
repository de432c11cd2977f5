#include "tools/events.h"

#include "runtime/cpu/pool.h"
#include "runtime/marker.h"
#include "tools/fence.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A call that has held the turn for this long may be waiting for whoever waits for it. */
    PATIENCE_SECONDS = 2,

    /* A device id holds a type, a device and an instance. */
    TYPE_CUDA = 2,
    TYPE_THREADS = 6,
    TYPE_UNKNOWN = 9,
    TYPE_SHIFT = 24,
    DEVICE_SHIFT = 17,
    INSTANCES = (1 << DEVICE_SHIFT) - 2,
    GLOBAL_DEVICE_ID = 0,
};

/* Tools that would not log their own fences look for this text. */
static const char own_fence_label[] = "Brim: Kokkos Profile Tool Fence";

typedef struct placed_event {
    tool_event event;
    const brim_device *device;
    uint32_t device_id;
    uint64_t handle;
} placed_event;

typedef struct late_event {
    struct late_event *next;
    placed_event placed;
    int64_t repeats;
    char label[];
} late_event;

/* All under the tool's lock. */
static struct {
    bool taken;
    struct timespec deadline;
    pthread_cond_t given_up;
    bool event_is_open;
    placed_event open;
    late_event *first_late;
    late_event *last_late;
    int64_t regions;
} turn = {.given_up = PTHREAD_COND_INITIALIZER};

static _Thread_local int32_t open_spans;
static _Thread_local const brim_queue *queue_of_turn;

static void forget_turn(void) {
    memset(&turn, 0, sizeof turn);
    pthread_cond_init(&turn.given_up, NULL);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_turn);
}

/* space-time-stack aborts on a space that Kokkos does not have, so OpenCL's starts as SYCL's do. */
brim_memory_space brim_memory_space_of(const brim_device *device) {
    if (!device || device->info.backend == BRIM_BACKEND_CPU)
        return (brim_memory_space){"Host"};
    return device->info.backend == BRIM_BACKEND_CUDA ? (brim_memory_space){"Cuda"}
                                                     : (brim_memory_space){"SYCL(OpenCL)"};
}

static uint32_t device_id_of(const brim_queue *queue) {
    const brim_device_info *info = &queue->device->info;
    const char *colon = strchr(info->name, ':');
    const uint32_t type = info->backend == BRIM_BACKEND_CPU    ? TYPE_THREADS
                          : info->backend == BRIM_BACKEND_CUDA ? TYPE_CUDA
                                                               : TYPE_UNKNOWN;
    const uint32_t ordinal = colon ? (uint32_t)strtoul(colon + 1, NULL, 10) : 0;
    const uint32_t instance = 1 + (uint32_t)((uintptr_t)queue->native % INSTANCES);
    return type << TYPE_SHIFT | ordinal << DEVICE_SHIFT | instance;
}

static brim_tool_begin begin_of(const brim_tool_callbacks *call, event_kind kind) {
    const brim_tool_begin begins[] = {call->begin_parallel_for, call->begin_parallel_reduce,
                                      call->begin_parallel_scan, call->begin_fence};
    return kind <= EVENT_FENCE ? begins[kind] : NULL;
}

static brim_tool_end end_of(const brim_tool_callbacks *call, event_kind kind) {
    const brim_tool_end ends[] = {call->end_parallel_for, call->end_parallel_reduce,
                                  call->end_parallel_scan, call->end_fence};
    return kind <= EVENT_FENCE ? ends[kind] : NULL;
}

static bool is_copy(event_kind kind) {
    return kind == EVENT_WRITE || kind == EVENT_READ;
}

static void tell_copy(const brim_tool_callbacks *call, const placed_event *placed) {
    const tool_event *event = &placed->event;
    const brim_memory_space host = brim_memory_space_of(NULL);
    const brim_memory_space device = brim_memory_space_of(placed->device);
    if (event->kind == EVENT_WRITE)
        call->begin_deep_copy(device, event->label, event->buffer, host, "host", event->host,
                              (uint64_t)event->bytes);
    else
        call->begin_deep_copy(host, "host", event->host, device, event->label, event->buffer,
                              (uint64_t)event->bytes);
}

static void tell_begin(const brim_tool_callbacks *call, placed_event *placed) {
    const tool_event *event = &placed->event;
    const brim_tool_begin begin = begin_of(call, event->kind);
    placed->handle = 0;
    if (begin) {
        begin(event->label, placed->device_id, &placed->handle);
    } else if (is_copy(event->kind) && call->begin_deep_copy) {
        tell_copy(call, placed);
    } else if (event->kind == EVENT_PUSH) {
        turn.regions++;
        if (call->push_profile_region)
            call->push_profile_region(event->label);
    } else if (event->kind == EVENT_POP && turn.regions > 0) {
        turn.regions--;
        if (call->pop_profile_region)
            call->pop_profile_region();
    }
}

static void tell_end(const brim_tool_callbacks *call, const placed_event *placed) {
    const brim_tool_end end = end_of(call, placed->event.kind);
    if (end)
        end(placed->handle);
    else if (is_copy(placed->event.kind) && call->end_deep_copy)
        call->end_deep_copy();
}

static void keep_for_later(const placed_event *placed) {
    const tool_event *event = &placed->event;
    late_event *last = turn.last_late;
    if (last && last->placed.event.kind == event->kind && !is_copy(event->kind) &&
        last->placed.device_id == placed->device_id && strcmp(last->label, event->label) == 0) {
        last->repeats++;
        return;
    }
    const size_t label_bytes = strlen(event->label) + 1;
    late_event *late = malloc(sizeof *late + label_bytes);
    if (!late)
        return;
    *late = (late_event){.placed = *placed, .repeats = 1};
    late->placed.event.label = memcpy(late->label, event->label, label_bytes);
    *(last ? &last->next : &turn.first_late) = late;
    turn.last_late = late;
}

static void tell_late_events(const brim_tool_callbacks *call) {
    while (turn.first_late) {
        late_event *late = turn.first_late;
        turn.first_late = late->next;
        for (; late->repeats > 0; late->repeats--) {
            tell_begin(call, &late->placed);
            tell_end(call, &late->placed);
        }
        free(late);
    }
    turn.last_late = NULL;
}

static bool is_past(const struct timespec *deadline) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec > deadline->tv_sec ||
           (now.tv_sec == deadline->tv_sec && now.tv_nsec >= deadline->tv_nsec);
}

static bool take_turn(void) {
    while (turn.taken) {
        const struct timespec deadline = turn.deadline;
        if (open_spans > 0 || brim_cpu_thread_is_lent || is_past(&deadline))
            return false;
        brim_tool_wait(&turn.given_up, &deadline);
    }
    turn.taken = true;
    clock_gettime(CLOCK_REALTIME, &turn.deadline);
    turn.deadline.tv_sec += PATIENCE_SECONDS;
    return true;
}

/* Gives up the lock while it waits. Gives it back, or NULL if the tool went meanwhile. */
static tool_state *fence(tool_state *tool, const tool_span *span) {
    if (tool->call.no_fences || brim_queue_is_capturing(span->queue))
        return tool;
    placed_event own = {.event = {.kind = EVENT_FENCE, .label = own_fence_label},
                        .device_id = GLOBAL_DEVICE_ID};
    tell_begin(&tool->call, &own);
    brim_tool_leave();
    brim_fence(span->queue);
    tool = brim_tool_reenter(span->epoch);
    if (tool)
        tell_end(&tool->call, &own);
    return tool;
}

static bool fences_before(const brim_tool_callbacks *call, event_kind kind) {
    return (kind <= EVENT_SCAN && begin_of(call, kind)) ||
           (kind == EVENT_PUSH && call->push_profile_region) ||
           (kind == EVENT_POP && call->pop_profile_region);
}

/* What a tool would not hear of need not hold up other threads. */
static bool needs_turn(const brim_tool_callbacks *call, event_kind kind) {
    if (kind >= EVENT_PUSH)
        return call->push_profile_region || call->pop_profile_region;
    if (is_copy(kind))
        return call->begin_deep_copy || call->end_deep_copy;
    return begin_of(call, kind) || end_of(call, kind) ||
           (kind != EVENT_FENCE && call->request_values);
}

void brim_span_begin(tool_span *span, brim_queue *queue, const tool_event *event) {
    *span = (tool_span){.queue = queue};
    tool_state *tool = brim_tool_enter();
    if (!tool)
        return;
    placed_event placed = {.event = *event,
                           .device = queue ? queue->device : NULL,
                           .device_id = queue ? device_id_of(queue) : GLOBAL_DEVICE_ID};
    if (needs_turn(&tool->call, event->kind)) {
        span->has_turn = take_turn();
        if (!span->has_turn && tool->present)
            keep_for_later(&placed);
    }
    span->epoch = tool->epoch;
    open_spans++;
    if (span->has_turn && tool->present) { /* it may have gone during the wait */
        queue_of_turn = queue;
        if (fences_before(&tool->call, event->kind) && !(tool = fence(tool, span)))
            return;
        tell_begin(&tool->call, &placed);
        turn.open = placed;
        turn.event_is_open = true;
    }
    brim_tool_leave();
}

static bool may_fence_later(const tool_state *tool) {
    bool fences = false;
    for (event_kind kind = EVENT_FOR; kind <= EVENT_POP; kind++)
        fences = fences || fences_before(&tool->call, kind) || end_of(&tool->call, kind);
    return tool->may_fence || (fences && !tool->call.no_fences);
}

void brim_span_end(const tool_span *span) {
    tool_state *tool = brim_tool_reenter(span->epoch);
    if (!tool)
        return;
    const brim_tool_callbacks *call = &tool->call;
    const event_kind kind = turn.open.event.kind;
    if (span->has_turn && kind <= EVENT_SCAN && end_of(call, kind) && !call->no_fences) {
        if (!fence(tool, span))
            return;
    } else if (span->queue && may_fence_later(tool)) {
        brim_fence_note(span->queue);
    }
    if (span->has_turn) {
        turn.event_is_open = false;
        tell_end(call, &turn.open);
    }
    brim_tool_leave();
}

void brim_span_close(const tool_span *span) {
    open_spans -= span->epoch != 0;
    if (!span->has_turn)
        return;
    queue_of_turn = NULL;
    tell_late_events(&brim_tool_lock()->call);
    turn.taken = false;
    pthread_cond_signal(&turn.given_up);
    brim_tool_leave();
}

void brim_events_wind_up(tool_state *tool) {
    if (turn.event_is_open)
        tell_end(&tool->call, &turn.open);
    turn.event_is_open = false;
    tell_late_events(&tool->call);
    while (turn.regions > 0)
        tell_begin(&tool->call, &(placed_event){.event.kind = EVENT_POP});
}

void brim_fence_for_tool(uint32_t device_id) {
    (void)device_id;
    brim_fence(queue_of_turn);
}
