/* How many threads the CPU device has. */
#include "base/settings.h"
#include "harness.h"
#include "runtime/cpu/thread_count.h"

#include <brim/brim.h>
#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static int32_t device_threads(void) {
    brim_device *device = NULL;
    brim_device_info info = {.struct_size = sizeof info};
    CHECK_OK(brim_device_open("cpu", &device));
    CHECK_OK(brim_device_get_info(device, &info));
    return info.compute_units;
}

static int32_t ranks_on_node(void) {
    device_threads(); /* which must not fail, whatever the launcher said */
    return brim_settings()->ranks_on_node;
}

/* Settings are read once, so each case is a process. Semicolons separate its only variables. */
static void check_with(const char *variables, int32_t (*read)(void), int32_t expected) {
    test_context("%s", variables);
    const pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        char text[256];
        snprintf(text, sizeof text, "%s", variables);
        clearenv();
        for (char *rest = *text ? text : NULL; rest;)
            CHECK_EQUAL(putenv(strsep(&rest, ";")), 0);
        CHECK_EQUAL(read(), expected);
        _exit(0);
    }
    int status = -1;
    CHECK_EQUAL(waitpid(child, &status, 0), child);
    CHECK_EQUAL(status, 0);
}

static void keep_processors(int count) {
    cpu_set_t mask;
    CHECK_EQUAL(sched_getaffinity(0, sizeof mask, &mask), 0);
    for (int processor = 0; CPU_COUNT(&mask) > count; processor++)
        CPU_CLR(processor, &mask);
    CHECK_EQUAL(sched_setaffinity(0, sizeof mask, &mask), 0);
}

TEST(the_variables_come_before_the_mask) {
    keep_processors(1);
    check_with("", device_threads, 1);
    check_with("BRIM_NUM_THREADS=5", device_threads, 5);
    check_with("BRIM_NUM_THREADS=5;OMP_NUM_THREADS=7", device_threads, 5);
    check_with("BRIM_NUM_THREADS=;OMP_NUM_THREADS=7", device_threads, 7);
    check_with("OMP_NUM_THREADS=7;MPI_LOCALNRANKS=4", device_threads, 7);
    check_with("OMP_NUM_THREADS= 6 ,2,1", device_threads, 6);
    check_with("OMP_NUM_THREADS=5000", device_threads, 1024);
}

TEST(a_bad_openmp_value_counts_as_unset) {
    keep_processors(1);
    check_with("OMP_NUM_THREADS=0", device_threads, 1);
    check_with("OMP_NUM_THREADS=-3", device_threads, 1);
    check_with("OMP_NUM_THREADS=4x", device_threads, 1);
    check_with("OMP_NUM_THREADS=,4", device_threads, 1);
    check_with("OMP_NUM_THREADS=99999999999999999999", device_threads, 1);
}

TEST(each_launcher_tells_the_ranks_on_the_node) {
    check_with("OMPI_COMM_WORLD_LOCAL_SIZE=4", ranks_on_node, 4);
    check_with("MPI_LOCALNRANKS=5", ranks_on_node, 5);
    check_with("MV2_COMM_WORLD_LOCAL_SIZE=6", ranks_on_node, 6);
    check_with("MPI_LOCALNRANKS=5;SLURM_STEP_TASKS_PER_NODE=1;SLURM_NODEID=0", ranks_on_node, 5);
    check_with("SLURM_STEP_TASKS_PER_NODE=4(x2),3,12(x10);SLURM_NODEID=1", ranks_on_node, 4);
    check_with("SLURM_STEP_TASKS_PER_NODE=4(x2),3,12(x10);SLURM_NODEID=2", ranks_on_node, 3);
    check_with("SLURM_STEP_TASKS_PER_NODE=4(x2),3,12(x10);SLURM_NODEID=12", ranks_on_node, 12);
    check_with("SLURM_STEP_TASKS_PER_NODE=4(x2),3,12(x10);SLURM_NODEID=13", ranks_on_node, 0);
    check_with("SLURM_STEP_TASKS_PER_NODE=4(x;SLURM_NODEID=0", ranks_on_node, 0);
    check_with("OMPI_COMM_WORLD_LOCAL_SIZE=many", ranks_on_node, 0);
    /* A batch script is one process, however many tasks its job may start. */
    check_with("SLURM_TASKS_PER_NODE=8;SLURM_NODEID=0", ranks_on_node, 0);
}

TEST(unbound_ranks_divide_the_mask) {
    keep_processors(2);
    check_with("OMPI_COMM_WORLD_LOCAL_SIZE=2", device_threads, 1);
    check_with("OMPI_COMM_WORLD_LOCAL_SIZE=4", device_threads, 1);
}

TEST(a_rank_gets_its_share_however_it_is_bound) {
    static const struct {
        const char *name;
        cpu_allowance allowance;
        int32_t threads;
    } cases[] = {
        {"alone", {64, 64, INT32_MAX, 1}, 64},
        {"alone on part of the node", {24, 64, INT32_MAX, 1}, 24},
        {"alone, with a quota of two", {64, 64, 2, 1}, 2},
        {"unbound", {64, 64, INT32_MAX, 4}, 16},
        {"unbound, with a remainder", {64, 64, INT32_MAX, 5}, 12},
        {"unbound, under one quota", {64, 64, 8, 4}, 2},
        {"more ranks than processors", {2, 2, INT32_MAX, INT32_MAX}, 1},
        {"a core each", {1, 64, INT32_MAX, 4}, 1},
        {"six cores each", {6, 64, INT32_MAX, 10}, 6},
        {"a socket each", {32, 64, INT32_MAX, 2}, 32},
        {"four to a socket", {32, 64, INT32_MAX, 8}, 8},
        {"two on one socket, one on the other", {32, 64, INT32_MAX, 3}, 16},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        test_context("%s", cases[i].name);
        CHECK_EQUAL(brim_cpu_share(cases[i].allowance), cases[i].threads);
    }
}

static void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    CHECK(file != NULL);
    fputs(text, file);
    CHECK_EQUAL(fclose(file), 0);
}

static int32_t quota_for(const char *membership) {
    write_file("membership", membership);
    return brim_cpu_quota("membership", ".");
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

TEST(the_tightest_quota_along_the_path_binds) {
    char root[] = "/tmp/brim-cgroup-XXXXXX";
    CHECK(mkdtemp(root) != NULL);
    CHECK_EQUAL(chdir(root), 0);
    static const char *const folders[] = {"job", "job/step", "cpu", "cpu/job"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
        CHECK_EQUAL(mkdir(folders[i], 0700), 0);
    CHECK_EQUAL(brim_cpu_quota("membership", "."), INT32_MAX);

    write_file("job/step/cpu.max", "max 100000\n");
    CHECK_EQUAL(quota_for("0::/job/step\n"), INT32_MAX);
    write_file("job/cpu.max", "200000 100000\n");
    CHECK_EQUAL(quota_for("0::/job/step\n"), 2);
    write_file("job/step/cpu.max", "10000 100000\n");
    CHECK_EQUAL(quota_for("0::/job/step\n"), 1);

    /* Version 1, where a quota of -1 is none. */
    write_file("cpu/cpu.cfs_quota_us", "-1\n");
    write_file("cpu/cpu.cfs_period_us", "100000\n");
    write_file("cpu/job/cpu.cfs_quota_us", "125000\n");
    write_file("cpu/job/cpu.cfs_period_us", "50000\n");
    CHECK_EQUAL(quota_for("3:cpuset:/job\n2:cpu,cpuacct:/\n0::/\n"), INT32_MAX);
    CHECK_EQUAL(quota_for("3:cpuset:/\n2:cpu,cpuacct:/job\n0::/\n"), 3);

    /* A container's group is mounted at the root, under whatever name. */
    write_file("cpu.max", "400000 100000\n");
    CHECK_EQUAL(quota_for("0::/hosts/name/for/it\n"), 4);
    CHECK_EQUAL(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}
