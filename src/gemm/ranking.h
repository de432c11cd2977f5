/* Keeps the fastest of the candidates that it is given. Of two that tie, the earlier wins. */
#ifndef BRIM_GEMM_RANKING_H
#define BRIM_GEMM_RANKING_H

#include "gemm/backend.h"

typedef struct gemm_ranking {
    gemm_candidate *kept; /* a heap with the slowest on top, until it is sorted */
    int32_t capacity;
    int32_t count;
    int32_t given;
} gemm_ranking;

static inline bool gemm_ranking_would_keep(const gemm_ranking *ranking, double seconds) {
    return ranking->count < ranking->capacity ||
           seconds < ranking->kept[0].solution.predicted_seconds;
}

void brim_gemm_ranking_add(gemm_ranking *ranking, const gemm_candidate *candidate);

/* Puts the fastest first. Nothing may be added afterwards. */
void brim_gemm_ranking_sort(gemm_ranking *ranking);

#endif
