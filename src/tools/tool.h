/* The process's one tool. Tools keep their state unlocked, so every callback runs under a lock. */
#ifndef BRIM_TOOLS_TOOL_H
#define BRIM_TOOLS_TOOL_H

#include "tools/hooks.h"

#include <brim/tools.h>
#include <pthread.h>
#include <time.h>

typedef struct tool_state {
    brim_tool_callbacks call; /* all zero with no tool */
    bool present;
    bool may_fence;  /* it was handed the function that fences */
    uint32_t epoch;  /* from 1; each tool has its own */
    size_t declared; /* the variables that it has been told of */
} tool_state;

/* Takes the lock. NULL, with no lock, if there is no tool or this thread is in a callback. */
tool_state *brim_tool_enter(void);

/* The same, but only for the tool of this epoch. */
tool_state *brim_tool_reenter(uint32_t epoch);

/* Takes the lock even with no tool. The thread must not be in a callback. */
tool_state *brim_tool_lock(void);

void brim_tool_leave(void);
bool brim_tool_is_calling(void);

/* Gives up the lock until the condition is signalled, or until that time of day. */
void brim_tool_wait(pthread_cond_t *condition, const struct timespec *deadline);

/* Checks the settings, and on the first call loads BRIM_TOOLS_LIBS. */
brim_status brim_tools_start(void);

#endif
