#include "tools/fence.h"

#include "runtime/marker.h"

#include <pthread.h>
#include <stdlib.h>

/* The latest marker of each stream. The stream is only compared, and may be gone. */
typedef struct noted_work {
    struct noted_work *next;
    const void *stream;
    queue_marker marker;
} noted_work;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static noted_work *noted;

static void forget_work(void) {
    pthread_mutex_init(&lock, NULL);
    noted = NULL;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_work);
}

static void drop(noted_work **link) {
    noted_work *work = *link;
    *link = work->next;
    brim_marker_release(&work->marker);
    free(work);
}

void brim_fence_note(const brim_queue *queue) {
    noted_work *work = queue->device->backend->markers ? malloc(sizeof *work) : NULL;
    if (!work || !brim_marker_place(queue, &work->marker)) {
        free(work);
        return;
    }
    work->stream = queue->native;
    pthread_mutex_lock(&lock);
    for (noted_work **link = &noted; *link;) {
        const noted_work *older = *link;
        if ((older->stream == work->stream && older->marker.device == queue->device) ||
            brim_marker_is_reached(&older->marker))
            drop(link);
        else
            link = &(*link)->next;
    }
    work->next = noted;
    noted = work;
    pthread_mutex_unlock(&lock);
}

void brim_fence(const brim_queue *queue) {
    if (queue)
        brim_fence_note(queue);
    pthread_mutex_lock(&lock);
    noted_work *work = noted;
    noted = NULL;
    pthread_mutex_unlock(&lock);
    while (work) {
        brim_marker_wait(&work->marker);
        drop(&work);
    }
}
