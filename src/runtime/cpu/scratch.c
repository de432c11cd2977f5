#include "runtime/cpu/scratch.h"

#include "runtime/cpu/pool.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE_BYTES = 2 << 20
};

typedef struct spare {
    alignas(CPU_LINE_BYTES) cpu_scratch scratch;
    atomic_bool lent;
    struct spare *next;
} spare;

/* The list only grows, so it needs no lock, and a fork cannot catch it half changed. */
static _Atomic(spare *) spares;
static _Thread_local spare *last_borrowed; /* still in this thread's caches */

bool brim_cpu_scratch_fit(cpu_scratch *scratch, int64_t bytes) {
    if (scratch->memory && scratch->bytes >= bytes)
        return true;
    free(scratch->memory);
    /* Huge pages spread a packed block evenly over the sets of a physically indexed cache. */
    const size_t alignment = bytes >= HUGE_PAGE_BYTES / 8 ? HUGE_PAGE_BYTES : CPU_LINE_BYTES;
    const size_t size =
        bytes > 0 ? ((size_t)bytes - 1) / alignment * alignment + alignment : alignment;
    *scratch = (cpu_scratch){aligned_alloc(alignment, size), (int64_t)size};
    if (scratch->memory && alignment == HUGE_PAGE_BYTES)
        madvise(scratch->memory, size, MADV_HUGEPAGE);
    return scratch->memory != NULL;
}

static bool take(spare *one) {
    return !atomic_load_explicit(&one->lent, memory_order_relaxed) &&
           !atomic_exchange_explicit(&one->lent, true, memory_order_acquire);
}

static spare *take_any(void) {
    for (spare *one = atomic_load(&spares); one; one = one->next)
        if (take(one))
            return one;
    spare *fresh = aligned_alloc(alignof(spare), sizeof *fresh);
    if (!fresh)
        return NULL;
    *fresh = (spare){.lent = true};
    while (!atomic_compare_exchange_weak(&spares, &fresh->next, fresh)) {
        /* The failure has put the list's head in `next`. */
    }
    return fresh;
}

cpu_scratch *brim_cpu_scratch_borrow(int64_t bytes) {
    spare *one = last_borrowed;
    if (!one || !take(one))
        last_borrowed = one = take_any();
    if (!one)
        return NULL;
    if (brim_cpu_scratch_fit(&one->scratch, bytes))
        return &one->scratch;
    brim_cpu_scratch_return(&one->scratch);
    return NULL;
}

void brim_cpu_scratch_return(cpu_scratch *scratch) {
    atomic_store_explicit(&((spare *)scratch)->lent, false, memory_order_release);
}
