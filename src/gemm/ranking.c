#include "gemm/ranking.h"

static bool is_behind(const gemm_candidate *a, const gemm_candidate *b) {
    const double gap = a->solution.predicted_seconds - b->solution.predicted_seconds;
    return gap > 0 || (gap == 0 && a->arrival > b->arrival);
}

/* Replaces the top of a heap. */
static void sink(gemm_candidate *heap, int32_t count, const gemm_candidate *entry) {
    int32_t place = 0;
    for (int32_t child = 1; child < count; place = child, child = 2 * child + 1) {
        child += child + 1 < count && is_behind(&heap[child + 1], &heap[child]);
        if (!is_behind(&heap[child], entry))
            break;
        heap[place] = heap[child];
    }
    heap[place] = *entry;
}

void brim_gemm_ranking_add(gemm_ranking *ranking, const gemm_candidate *candidate) {
    if (!gemm_ranking_would_keep(ranking, candidate->solution.predicted_seconds))
        return;
    gemm_candidate entry = *candidate;
    entry.arrival = ranking->given++;
    if (ranking->count == ranking->capacity) {
        sink(ranking->kept, ranking->count, &entry);
        return;
    }
    int32_t place = ranking->count++;
    for (; place > 0 && is_behind(&entry, &ranking->kept[(place - 1) / 2]); place = (place - 1) / 2)
        ranking->kept[place] = ranking->kept[(place - 1) / 2];
    ranking->kept[place] = entry;
}

void brim_gemm_ranking_sort(gemm_ranking *ranking) {
    for (int32_t last = ranking->count - 1; last > 0; last--) {
        const gemm_candidate entry = ranking->kept[last];
        ranking->kept[last] = ranking->kept[0];
        sink(ranking->kept, last, &entry);
    }
}
