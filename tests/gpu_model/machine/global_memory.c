/*
 * Allocations, and who last wrote each chunk of them. What one cluster writes, another may touch in
 * the same launch only after the writer's release and its own acquire.
 */
#include "memory.h"

#include <stdlib.h>
#include <string.h>

/* Only the two ends of a larger allocation are poisoned, so that a sparse one stays cheap. */
static const size_t poisoned_bytes = (size_t)32 << 20;

typedef struct chunk_history {
    moment written;
    uint32_t block;
    uint16_t warp;
    uint16_t bytes; /* a bit for each that the block wrote */
} chunk_history;

typedef struct allocation {
    struct allocation *next;
    char *start;
    size_t bytes;
    chunk_history *history; /* NULL until a kernel writes here */
} allocation;

/* The writes made before these moments have been released. */
typedef struct releases {
    moment of_block;
    moment of_warp[MAX_BLOCK_WARPS];
} releases;

static allocation *allocations;
static releases *released; /* for each block of the grid */
static moment launch_started;

void *global_allocate(size_t bytes) {
    allocation *fresh = calloc(1, sizeof *fresh);
    void *start;
    if (!fresh || posix_memalign(&start, 256, bytes) != 0) {
        free(fresh);
        return NULL;
    }
    *fresh = (allocation){.next = allocations, .start = start, .bytes = bytes};
    allocations = fresh;
    const size_t head = bytes < poisoned_bytes ? bytes : poisoned_bytes;
    const size_t tail = bytes - head < poisoned_bytes ? bytes - head : poisoned_bytes;
    memset(fresh->start, POISON, head);
    memset(fresh->start + bytes - tail, POISON, tail);
    return start;
}

static allocation **find(const void *address) {
    allocation **link = &allocations;
    while (*link && (uintptr_t)address - (uintptr_t)(*link)->start >= (*link)->bytes)
        link = &(*link)->next;
    return link;
}

bool global_free(void *address) {
    allocation **link = find(address);
    allocation *found = *link;
    if (!found || found->start != address)
        return false;
    *link = found->next;
    free(found->history);
    free(found->start);
    free(found);
    return true;
}

static allocation *holder_of(const char *address, size_t bytes) {
    allocation *found = *find(address);
    return found && bytes <= (size_t)(found->start + found->bytes - address) ? found : NULL;
}

bool global_holds(const void *address, size_t bytes) {
    return holder_of(address, bytes) != NULL;
}

void memory_begin_launch(void) {
    free(released);
    released = NULL;
    released = model_allocate(the_launch.blocks * sizeof *released);
    launch_started = ++now;
}

void global_release(void) {
    releases *own = &released[running->block->index];
    own->of_warp[running->thread / WARP_THREADS] = ++now;
    if (running->synced > own->of_block)
        own->of_block = running->synced;
}

void global_acquire(void) {
    running->block->acquired = ++now;
}

static void check_order(const block *by, const chunk_history *last, const void *address) {
    if (last->block / the_launch.cluster_size == by->index / the_launch.cluster_size)
        return;
    const releases *writer = &released[last->block];
    if (last->written >= writer->of_block && last->written >= writer->of_warp[last->warp])
        fault("block %u touches global memory at %p, which block %u wrote and has not released",
              by->index, address, last->block);
    if (last->written >= by->acquired)
        fault("block %u touches global memory at %p with no acquire since block %u wrote it",
              by->index, address, last->block);
}

static void follow_history(const fibre *by, allocation *holder, size_t offset, size_t end,
                           access_kind kind) {
    const uint32_t index = by->block->index;
    while (offset < end) {
        chunk_history *last = &holder->history[offset / CHUNK_BYTES];
        const size_t first = offset % CHUNK_BYTES;
        const size_t count =
            end - offset < CHUNK_BYTES - first ? end - offset : CHUNK_BYTES - first;
        const uint16_t touched = (uint16_t)(((1U << count) - 1) << first);
        const uint16_t written = last->written > launch_started ? last->bytes : 0;
        if (written & touched)
            check_order(by->block, last, holder->start + offset);
        if (kind == ACCESS_WRITE)
            *last = (chunk_history){.written = now,
                                    .block = index,
                                    .warp = (uint16_t)(by->thread / WARP_THREADS),
                                    .bytes = last->block == index ? written | touched : touched};
        offset += count;
    }
}

void global_check(const fibre *by, const void *address, size_t bytes, access_kind kind) {
    allocation *holder = holder_of(address, bytes);
    if (!holder)
        fault("out of bounds: a %s of %zu bytes at %p is not inside one allocation",
              kind == ACCESS_READ ? "read" : "write", bytes, address);
    if (!by->previous_kernel_done)
        fault("global memory at %p is touched before the wait for the previous kernel", address);
    if (kind == ACCESS_WRITE && !holder->history)
        holder->history =
            model_allocate((holder->bytes / CHUNK_BYTES + 1) * sizeof *holder->history);
    const size_t offset = (const char *)address - holder->start;
    if (kind != ACCESS_ATOMIC && holder->history)
        follow_history(by, holder, offset, offset + bytes, kind);
}
