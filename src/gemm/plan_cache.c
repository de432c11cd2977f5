#include "gemm/plan_cache.h"

#include "base/error.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(plan_key) == sizeof(brim_gemm_problem) + 24 && sizeof(plan_key) % 8 == 0,
               "a key is whole words with no padding");

/* The lock is held for a few comparisons, never while planning or running. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static cached_plan *sets[PLAN_CACHE_SETS][PLAN_CACHE_WAYS]; /* the most recently used first */

static void lock_cache(void) {
    pthread_mutex_lock(&lock);
}

static void unlock_cache(void) {
    pthread_mutex_unlock(&lock);
}

/* Holding the lock across a fork leaves the child a consistent cache, and a lock that is free. */
__attribute__((constructor)) static void guard_forks(void) {
    pthread_atfork(lock_cache, unlock_cache, unlock_cache);
}

static cached_plan **lock_set(const plan_key *key) {
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = 0;
    for (size_t offset = 0; offset < sizeof *key; offset += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)key + offset, sizeof word);
        hash = (hash << 7 | hash >> 57) + word;
    }
    hash = (hash ^ hash >> 32) * golden_ratio;
    hash = (hash ^ hash >> 32) * golden_ratio;
    lock_cache();
    return sets[(hash >> 32) % PLAN_CACHE_SETS];
}

/* Puts `entry` first, shifting the others back over `way`. */
static void promote(cached_plan **set, int way, cached_plan *entry) {
    for (; way > 0; way--)
        set[way] = set[way - 1];
    set[0] = entry;
}

cached_plan *brim_plan_cache_find(const plan_key *key) {
    cached_plan **set = lock_set(key);
    cached_plan *found = NULL;
    for (int way = 0; way < PLAN_CACHE_WAYS && set[way] && !found; way++) {
        if (memcmp(&set[way]->key, key, sizeof *key) == 0) {
            found = set[way];
            atomic_fetch_add_explicit(&found->references, 1, memory_order_relaxed);
            promote(set, way, found);
        }
    }
    unlock_cache();
    return found;
}

/* Threads that miss at once each add a plan. They are equal, and the spares age out. */
brim_status brim_plan_cache_add(const plan_key *key, brim_gemm_plan *plan, cached_plan **entry) {
    cached_plan *added = malloc(sizeof *added);
    if (!added) {
        brim_gemm_plan_destroy(plan);
        return BRIM_FAIL(BRIM_ERROR_OUT_OF_MEMORY, "gemm: no memory to cache a plan");
    }
    added->key = *key;
    added->plan = plan;
    atomic_init(&added->rivals, NULL);
    atomic_init(&added->references, 2);

    cached_plan **set = lock_set(key);
    cached_plan *evicted = set[PLAN_CACHE_WAYS - 1];
    promote(set, PLAN_CACHE_WAYS - 1, added);
    unlock_cache();
    if (evicted)
        brim_plan_cache_release(evicted);
    *entry = added;
    return BRIM_OK;
}

void brim_plan_rivals_destroy(plan_rivals *rivals) {
    while (rivals && rivals->count > 0)
        brim_gemm_plan_destroy(rivals->plans[--rivals->count]);
    free(rivals);
}

void brim_plan_cache_release(cached_plan *entry) {
    if (atomic_fetch_sub_explicit(&entry->references, 1, memory_order_acq_rel) == 1) {
        brim_plan_rivals_destroy(entry->rivals);
        brim_gemm_plan_destroy(entry->plan);
        free(entry);
    }
}
