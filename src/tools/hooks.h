/* The one test that a call makes when there is no tool and no tuning. */
#ifndef BRIM_TOOLS_HOOKS_H
#define BRIM_TOOLS_HOOKS_H

#include <stdatomic.h>
#include <stdbool.h>

enum {
    HOOK_TOOL = 1,   /* there is a tool */
    HOOK_TUNING = 2, /* Brim's own launches are tuned */
};

/* Hidden, so that reading it takes no look-up. */
extern __attribute__((visibility("hidden"))) atomic_uint brim_hooks;

#ifdef BRIM_NO_HOOKS
#define HOOKS_ARE_BUILT false
#else
#define HOOKS_ARE_BUILT true
#endif

static inline unsigned hooks_in_use(void) {
    return HOOKS_ARE_BUILT ? atomic_load_explicit(&brim_hooks, memory_order_relaxed) : 0;
}

static inline bool hooks_are_on(void) {
    return __builtin_expect(hooks_in_use() != 0, 0);
}

/* For the function that such a test leads to, so that its frame costs the caller nothing. */
#define HOOKED __attribute__((noinline, cold))

#endif
