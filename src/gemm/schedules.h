/* The schedules, launch styles and fix-ups worth trying on a tiling. */
#ifndef BRIM_GEMM_SCHEDULES_H
#define BRIM_GEMM_SCHEDULES_H

#include "gemm/backend.h"

typedef struct gemm_enumeration {
    const gemm_backend *backend;
    const gemm_task *task;
    const brim_gemm_preference *preference;
    /* Receives each candidate partitioned, with every decision made, but not yet checked. */
    void (*consider)(gemm_search *search, gemm_candidate *candidate);
    gemm_search *search;
} gemm_enumeration;

/*
 * Whatever the preference forces is always tried. Of the choices that it leaves open, those that
 * cannot gain, or that equal another, are left out. The candidate is tiled and has its workers.
 */
void brim_gemm_enumerate_schedules(const gemm_enumeration *enumeration, gemm_candidate *candidate);

#endif
