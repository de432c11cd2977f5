/* What the tests of the planner share. They run on the CPU and on the described H100. */
#ifndef BRIM_TESTS_PLANNING_H
#define BRIM_TESTS_PLANNING_H

#include "harness.h"

#include <brim/brim.h>
#include <stdlib.h>
#include <string.h>

/* The body gets the name of a device, so that it can change settings before it opens that. */
#define PLANNER_TEST(test)                                                                         \
    static void test(const char *name);                                                            \
    TEST(test##_on_cpu) {                                                                          \
        test("cpu");                                                                               \
    }                                                                                              \
    TEST(test##_on_h100) {                                                                         \
        test("h100");                                                                              \
    }                                                                                              \
    static void test(const char *name)

/* The CPU gets enough workers to share tiles, whatever the machine. */
static inline brim_device *open_device(const char *name) {
    CHECK(setenv("BRIM_NUM_THREADS", "6", 1) == 0);
    brim_device *device = NULL;
    CHECK_OK(brim_device_open(name, &device));
    return device;
}

/* Column-major and packed, in fp32 on the CPU and bf16 on the H100. */
static inline brim_gemm_problem plain_problem(const char *name, int64_t m, int64_t n, int64_t k) {
    const brim_type type = strcmp(name, "cpu") == 0 ? BRIM_TYPE_FP32 : BRIM_TYPE_BF16;
    return (brim_gemm_problem){.struct_size = sizeof(brim_gemm_problem),
                               .m = m,
                               .n = n,
                               .k = k,
                               .a = {.type = type, .row_stride = 1, .column_stride = m},
                               .b = {.type = type, .row_stride = 1, .column_stride = k},
                               .d = {.type = type, .row_stride = 1, .column_stride = m}};
}

static inline brim_gemm_preference preference_for(brim_schedule schedule, int64_t limit_bytes) {
    return (brim_gemm_preference){.struct_size = sizeof(brim_gemm_preference),
                                  .workspace_limit_bytes = limit_bytes,
                                  .schedule = schedule};
}

static inline brim_status find_best(brim_device *device, const brim_gemm_problem *problem,
                                    const brim_gemm_preference *preference,
                                    brim_gemm_solution *best) {
    int32_t found = -1;
    best->struct_size = sizeof *best;
    const brim_status status =
        brim_gemm_find_solutions(device, problem, preference, best, 1, &found);
    CHECK_EQUAL(found, status == BRIM_OK);
    return status;
}

static inline brim_gemm_solution best_solution(brim_device *device, brim_gemm_problem problem,
                                               brim_gemm_preference preference) {
    brim_gemm_solution best;
    CHECK_OK(find_best(device, &problem, &preference, &best));
    return best;
}

#endif
