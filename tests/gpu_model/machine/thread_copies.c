/* A thread's asynchronous copy spoils its target at once, and lands only when it is waited for. */
#include "memory.h"
#include "model_primitives.h"

#include <stdlib.h>
#include <string.h>

typedef struct thread_copy {
    struct thread_copy *next;
    const void *source;
    uint32_t bytes;
    uint32_t offset; /* in shared memory */
    uint32_t batch;
} thread_copy;

static char *clear_target(const thread_copy *copy, int byte) {
    return memset(shared_access(running->block, copy->offset, CHUNK_BYTES, ACCESS_WRITE), byte,
                  CHUNK_BYTES);
}

void copy_async(uint32_t to, uint64_t from, uint32_t bytes) {
    const thread_copy copy = {running->pending_copies, (const void *)(uintptr_t)from, bytes,
                              shared_own_offset(to), running->copy_commits};
    if (from % CHUNK_BYTES || bytes > CHUNK_BYTES)
        fault("a thread copies at most 16 aligned bytes, not %u from %p", bytes, copy.source);
    global_check(running, copy.source, CHUNK_BYTES, ACCESS_READ);
    clear_target(&copy, POISON);
    running->pending_copies = memcpy(model_allocate(sizeof copy), &copy, sizeof copy);
}

void copy_commit(void) {
    running->copy_commits++;
}

static void drop(thread_copy **link) {
    thread_copy *first = *link;
    *link = first->next;
    free(first);
}

void copy_wait(uint32_t pending) {
    thread_copy **due = &running->pending_copies;
    while (*due && (*due)->batch + pending >= running->copy_commits)
        due = &(*due)->next;
    for (; *due; drop(due))
        memcpy(clear_target(*due, 0), (*due)->source, (*due)->bytes);
}

void forget_thread_copies(fibre *abandoned) {
    while (abandoned->pending_copies)
        drop(&abandoned->pending_copies);
}
