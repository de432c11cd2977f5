/*
 * Preloaded into the command, this stops its clock but for 1 ms in each product. Any solution but
 * the untuned choice is as RIG says: "fast", "barely" faster, faster amid "noise", or "wrong".
 */
#include <brim/brim.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static _Thread_local long long nanoseconds;
static _Thread_local int inside;
static brim_gemm_solution untuned;

int clock_gettime(clockid_t clock, struct timespec *now) {
    if (inside)
        return ((__typeof__(&clock_gettime))dlsym(RTLD_NEXT, "clock_gettime"))(clock, now);
    nanoseconds += 100; /* so that a wait on this clock ends */
    *now = (struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000};
    return 0;
}

brim_status brim_gemm_find_solutions(brim_device *device, const brim_gemm_problem *problem,
                                     const brim_gemm_preference *preference,
                                     brim_gemm_solution *solutions, int32_t capacity,
                                     int32_t *found) {
    const brim_status status =
        ((__typeof__(&brim_gemm_find_solutions))dlsym(RTLD_NEXT, "brim_gemm_find_solutions"))(
            device, problem, preference, solutions, capacity, found);
    if (preference->ignore_records)
        untuned = solutions[0];
    return status;
}

brim_status brim_gemm_run(const brim_gemm_plan *plan, brim_queue *queue,
                          const brim_gemm_operands *operands) {
    static int calls;
    const char *way = getenv("RIG");
    if (!way)
        abort();
    brim_gemm_solution solution = {.struct_size = sizeof solution};
    brim_gemm_plan_get_solution(plan, &solution);
    inside = 1;
    const brim_status status =
        ((__typeof__(&brim_gemm_run))dlsym(RTLD_NEXT, "brim_gemm_run"))(plan, queue, operands);
    inside = 0;
    const int is_rival = memcmp(&solution, &untuned, offsetof(brim_gemm_solution, workspace_bytes));
    double milliseconds = 1;
    if (is_rival)
        milliseconds = strcmp(way, "barely") == 0 ? 0.995 : strcmp(way, "noise") == 0 ? 0.95 : 0.5;
    if (strcmp(way, "noise") == 0 && !is_rival)
        milliseconds += 0.1 * (calls++ / 13 % 5 - 2);
    if (strcmp(way, "wrong") == 0 && is_rival)
        *(float *)operands->d.handle += 100;
    nanoseconds += (long long)(1e6 * milliseconds);
    return status;
}
