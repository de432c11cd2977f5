/* How the BRIM_* variables bear on a preference. */
#include "planning.h"

/* What the planner chooses for a deep product, with one variable set. */
static brim_gemm_solution choice(const char *name, const char *variable, const char *value,
                                 brim_gemm_preference preference) {
    CHECK(setenv(variable, value, 1) == 0);
    return best_solution(open_device(name), plain_problem(name, 520, 264, 65536), preference);
}

static brim_gemm_preference stream_k(void) {
    return preference_for(BRIM_SCHEDULE_STREAM_K, BRIM_WORKSPACE_UNLIMITED);
}

PLANNER_TEST(a_forced_schedule_overrides_the_preference) {
    CHECK_EQUAL(choice(name, "BRIM_GEMM_SCHEDULE", "split-k", stream_k()).schedule,
                BRIM_SCHEDULE_SPLIT_K);
}

PLANNER_TEST(a_forced_launch_style_overrides_the_preference) {
    brim_gemm_preference preference = stream_k();
    preference.launch = BRIM_LAUNCH_STATIC;
    CHECK_EQUAL(choice(name, "BRIM_GEMM_LAUNCH", "dynamic", preference).launch,
                BRIM_LAUNCH_DYNAMIC);
}

PLANNER_TEST(a_forced_tile_overrides_the_preference) {
    brim_gemm_preference preference = stream_k();
    preference.tile_m = preference.tile_n = preference.tile_k = 7;
    const brim_gemm_solution best = choice(name, "BRIM_GEMM_TILE", "128x128", preference);
    CHECK_EQUAL(best.tile_m, 128);
    CHECK_EQUAL(best.tile_n, 128);
}

PLANNER_TEST(a_forced_grid_overrides_the_preference) {
    brim_gemm_preference preference = stream_k();
    preference.workers = 3;
    CHECK_EQUAL(choice(name, "BRIM_GEMM_WORKERS", "17", preference).workers, 17);
}

PLANNER_TEST(a_forced_multiplier_overrides_a_fixed_grid) {
    brim_gemm_preference preference = stream_k();
    preference.workers = 3;
    CHECK_EQUAL(choice(name, "BRIM_GEMM_GRID_MULTIPLIER", "7", preference).workers % 7, 0);
}

PLANNER_TEST(the_smaller_budget_holds) {
    brim_gemm_preference preference = stream_k();
    preference.cluster_m = preference.cluster_n = preference.compute_units = 1;
    const brim_gemm_solution one = choice(name, "BRIM_GEMM_COMPUTE_UNITS", "3", preference);
    preference.kernel = one.kernel;
    for (preference.compute_units = 0; preference.compute_units <= 5; preference.compute_units += 5)
        CHECK_EQUAL(choice(name, "BRIM_GEMM_COMPUTE_UNITS", "3", preference).workers,
                    3 * one.workers);
}

PLANNER_TEST(the_smaller_workspace_limit_holds) {
    CHECK(setenv("BRIM_GEMM_WORKSPACE_LIMIT", "100", 1) == 0);
    brim_device *device = open_device(name);
    const brim_gemm_problem problem = plain_problem(name, 520, 264, 65536);
    brim_gemm_preference preference = stream_k();
    brim_gemm_solution best;
    CHECK_FAILS(find_best(device, &problem, &preference, &best), BRIM_ERROR_NO_SOLUTION,
                "the limit is 100");
    preference.workspace_limit_bytes = 50;
    CHECK_FAILS(find_best(device, &problem, &preference, &best), BRIM_ERROR_NO_SOLUTION,
                "the limit is 50");
}

PLANNER_TEST(the_data_parallel_switch_overrides_every_other_choice) {
    CHECK(setenv("BRIM_GEMM_SCHEDULE", "two-tile", 1) == 0);
    const brim_gemm_solution best = choice(name, "BRIM_STREAMK_DATA_PARALLEL", "1", stream_k());
    CHECK_EQUAL(best.schedule, BRIM_SCHEDULE_DATA_PARALLEL);
    CHECK_EQUAL(best.workspace_bytes, 0);
}

PLANNER_TEST(the_switch_turned_off_leaves_the_opt_in_to_the_preference) {
    brim_gemm_preference preference = stream_k();
    CHECK(choice(name, "BRIM_STREAMK_DATA_PARALLEL", "0", preference).workspace_bytes > 0);
    preference.data_parallel = 1;
    CHECK_EQUAL(choice(name, "BRIM_STREAMK_DATA_PARALLEL", "0", preference).workspace_bytes, 0);
}

TEST(too_many_forced_workers_are_an_error) {
    CHECK(setenv("BRIM_GEMM_WORKERS", "1048577", 1) == 0);
    const brim_gemm_problem problem = plain_problem("cpu", 8, 8, 8);
    brim_device *device = NULL;
    brim_gemm_solution best;
    brim_status status = brim_device_open("cpu", &device);
    if (status == BRIM_OK)
        status = find_best(device, &problem, NULL, &best);
    CHECK_FAILS(status, BRIM_ERROR_SETTING, "BRIM_GEMM_WORKERS");
}
