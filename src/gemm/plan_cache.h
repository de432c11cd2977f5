/* The plans of brim_gemm: a bounded cache that any thread may use, on either side of a fork. */
#ifndef BRIM_GEMM_PLAN_CACHE_H
#define BRIM_GEMM_PLAN_CACHE_H

#include <brim/gemm_plan.h>
#include <stdatomic.h>

enum {
    PLAN_CACHE_SETS = 256,
    PLAN_CACHE_WAYS = 4,
};

/* Everything that the choice of plan depends on. It has no padding, and is compared as bytes. */
typedef struct plan_key {
    brim_gemm_problem problem; /* read but not normalised, so that a hit checks nothing again */
    int64_t workspace_bytes;
    int32_t device_id;
    int32_t compute_units;
    int64_t records_generation;
} plan_key;

static inline brim_gemm_preference plan_key_preference(const plan_key *key,
                                                       const brim_queue *queue) {
    return (brim_gemm_preference){.struct_size = sizeof(brim_gemm_preference),
                                  .workspace_limit_bytes = key->workspace_bytes,
                                  .queue = queue};
}

/* The plans that come after the first, for a tuner to try. */
typedef struct plan_rivals {
    int64_t count;
    brim_gemm_plan *plans[];
} plan_rivals;

/* NULL is ignored. */
void brim_plan_rivals_destroy(plan_rivals *rivals);

typedef struct cached_plan {
    plan_key key;
    brim_gemm_plan *plan;
    plan_rivals *_Atomic rivals; /* NULL until they are wanted */
    atomic_int references; /* the cache's own, and one for each call that is running the plan */
} cached_plan;

/* NULL on a miss. The plan stays valid until it is released, even if it is evicted. */
cached_plan *brim_plan_cache_find(const plan_key *key);

/* Takes over `plan`, even on failure. The entry is to be released like one that was found. */
brim_status brim_plan_cache_add(const plan_key *key, brim_gemm_plan *plan, cached_plan **entry);

void brim_plan_cache_release(cached_plan *entry);

#endif
