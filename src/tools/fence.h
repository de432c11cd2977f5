/* A tool's fences wait for Brim's own work. Waiting for a whole device would break any capture. */
#ifndef BRIM_TOOLS_FENCE_H
#define BRIM_TOOLS_FENCE_H

#include <brim/queue.h>

/* Makes the next fence wait for what has been submitted to this queue. */
void brim_fence_note(const brim_queue *queue);

/* Waits for all that was noted, and for this queue unless it is NULL or is being captured. */
void brim_fence(const brim_queue *queue);

#endif
