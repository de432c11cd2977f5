/* Compiled code on disk. Nothing here can fail: a cache that does not work is one that misses. */
#ifndef BRIM_RUNTIME_CACHE_H
#define BRIM_RUNTIME_CACHE_H

#include <brim/kernel.h>

/* A source that includes a file is never cached, since that file may change. */
typedef struct cache_key {
    const brim_kernel_source *source; /* its text, entry and options count */
    const char *target;               /* "sm_90a" */
    const char *compiler;             /* whatever tells one build of it from another */
} cache_key;

/* What was stored under this very key, to be freed; or NULL. */
void *brim_cache_load(const cache_key *key, size_t *bytes);

/* Stores the code, and then drops the entries used longest ago until all fit the limit. */
void brim_cache_store(const cache_key *key, const void *code, size_t bytes);

#endif
