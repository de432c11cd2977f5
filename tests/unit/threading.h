/* For tests of threads: a product that several share, and a look at the pool from outside. */
#ifndef BRIM_TESTS_THREADING_H
#define BRIM_TESTS_THREADING_H

#include "harness.h"

#include <brim/brim.h>
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    M = 40,
    N = 56,
    K = 120, /* too deep for the small path, so that brim_gemm uses its plan cache */
    WORKERS = 4,
    ONE_CALL_WORKSPACE_BYTES = 1 << 18,
};

static float a[M][K];
static float b[K][N];
static float expected[M][N]; /* exact if the inputs are whole numbers */

static inline void make_inputs(float unit) {
    uint64_t seed = 1;
    for (int k = 0; k < K; k++) {
        for (int row = 0; row < M; row++)
            a[row][k] = (float)test_random_between(&seed, -9, 9) * unit;
        for (int column = 0; column < N; column++)
            b[k][column] = (float)test_random_between(&seed, -9, 9) * unit;
        for (int row = 0; row < M; row++)
            for (int column = 0; column < N; column++)
                expected[row][column] += a[row][k] * b[k][column];
    }
}

static inline brim_device *open_cpu(void) {
    brim_device *device = NULL;
    CHECK_OK(brim_device_open("cpu", &device));
    return device;
}

/* Successive rounds go through brim_gemm and a plan for each schedule, whatever the queue. */
static inline void multiply(brim_queue *queue, int round, float d[M][N]) {
    const brim_gemm_problem problem = {
        .struct_size = sizeof problem,
        .m = M,
        .n = N,
        .k = K,
        .a = {.type = BRIM_TYPE_FP32, .row_stride = K, .column_stride = 1},
        .b = {.type = BRIM_TYPE_FP32, .row_stride = N, .column_stride = 1},
        .d = {.type = BRIM_TYPE_FP32, .row_stride = N, .column_stride = 1}};
    const brim_gemm_preference preference = {
        .struct_size = sizeof preference,
        .workspace_limit_bytes = BRIM_WORKSPACE_UNLIMITED,
        .schedule = (brim_schedule)(round % (BRIM_SCHEDULE_SPLIT_TAIL + 1)),
        .launch = round % 2 ? BRIM_LAUNCH_STATIC : BRIM_LAUNCH_DYNAMIC,
        .tile_m = 16,
        .tile_n = 24,
        .tile_k = 8,
        .workers = WORKERS};
    brim_gemm_solution solution = {.struct_size = sizeof solution,
                                   .workspace_bytes = ONE_CALL_WORKSPACE_BYTES};
    brim_gemm_plan *plan = NULL;
    if (preference.schedule != BRIM_SCHEDULE_AUTO) {
        int32_t found = 0;
        CHECK_OK(brim_gemm_find_solutions(open_cpu(), &problem, &preference, &solution, 1, &found));
        CHECK_OK(brim_gemm_plan_create(open_cpu(), &problem, &solution, &plan));
    }
    const brim_gemm_operands operands = {.struct_size = sizeof operands,
                                         .alpha = 1,
                                         .a = {a},
                                         .b = {b},
                                         .d = {memset(d, 0xFF, sizeof expected)},
                                         .workspace = {test_allocate(solution.workspace_bytes, 1)},
                                         .workspace_bytes = solution.workspace_bytes};
    CHECK_OK(plan ? brim_gemm_run(plan, queue, &operands) : brim_gemm(queue, &problem, &operands));
    free(operands.workspace.handle);
    brim_gemm_plan_destroy(plan);
}

static inline void check_products(brim_queue *queue, int rounds) {
    for (int round = 0; round < rounds; round++) {
        float d[M][N];
        multiply(queue, round, d);
        for (int row = 0; row < M; row++)
            for (int column = 0; column < N; column++)
                CHECK(d[row][column] == expected[row][column]);
    }
}

/* The pool's threads in this process whose state starts with `state`: "S" is asleep. */
static inline int count_helpers(const char *state) {
    char wanted[16];
    snprintf(wanted, sizeof wanted, " (brim) %s", state);
    DIR *tasks = opendir("/proc/self/task");
    CHECK(tasks != NULL);
    int count = 0;
    for (const struct dirent *task; (task = readdir(tasks));) {
        char text[300];
        snprintf(text, sizeof text, "/proc/self/task/%s/stat", task->d_name);
        FILE *file = fopen(text, "r");
        if (!file)
            continue;
        count += fgets(text, sizeof text, file) && strstr(text, wanted);
        fclose(file);
    }
    closedir(tasks);
    return count;
}

#endif
