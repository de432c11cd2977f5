#include "tools/memory.h"

#include "tools/events.h"

#include <search.h>
#include <stdlib.h>

typedef struct allocation {
    const void *handle;
    int64_t bytes;
} allocation;

static void *allocations; /* a tree, under the tool's lock */

static void forget_in_child(void) {
    allocations = NULL;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_in_child);
}

static int compare_handles(const void *left, const void *right) {
    const uintptr_t a = (uintptr_t)((const allocation *)left)->handle;
    const uintptr_t b = (uintptr_t)((const allocation *)right)->handle;
    return (a > b) - (a < b);
}

void brim_memory_tell_allocated(const brim_device *device, const void *handle, int64_t bytes) {
    const tool_state *tool = brim_tool_enter();
    if (!tool)
        return;
    allocation *made = malloc(sizeof *made);
    if (made)
        *made = (allocation){handle, bytes};
    allocation *const *node = made ? tsearch(made, &allocations, compare_handles) : NULL;
    if (!node || *node != made)
        free(made);
    else if (tool->call.allocate_data)
        tool->call.allocate_data(brim_memory_space_of(device), BUFFER_LABEL, handle,
                                 (uint64_t)bytes);
    brim_tool_leave();
}

void brim_memory_tell_freed(const brim_device *device, const void *handle) {
    const tool_state *tool = brim_tool_enter();
    if (!tool)
        return;
    allocation *const *node = tfind(&(allocation){handle, 0}, &allocations, compare_handles);
    if (node) {
        allocation *known = *node;
        tdelete(known, &allocations, compare_handles);
        if (tool->call.deallocate_data)
            tool->call.deallocate_data(brim_memory_space_of(device), BUFFER_LABEL, handle,
                                       (uint64_t)known->bytes);
        free(known);
    }
    brim_tool_leave();
}

void brim_memory_forget(void) {
    tdestroy(allocations, free);
    allocations = NULL;
}
