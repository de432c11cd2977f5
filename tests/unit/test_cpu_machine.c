/* How many threads the CPU device has, and which kernels. */
#include "harness.h"
#include "runtime/cpu/machine.h"

#include <brim/brim.h>
#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static brim_device *open_cpu(void) {
    brim_device *device = NULL;
    CHECK_OK(brim_device_open("cpu", &device));
    return device;
}

static void pin_to_one_processor(void) {
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(sched_getcpu(), &mask);
    CHECK_EQUAL(sched_setaffinity(0, sizeof mask, &mask), 0);
}

TEST(threads_follow_the_affinity_mask) {
    unsetenv("BRIM_NUM_THREADS");
    pin_to_one_processor();
    CHECK_EQUAL(open_cpu()->info.compute_units, 1);
}

TEST(the_setting_overrides_the_mask) {
    setenv("BRIM_NUM_THREADS", "5", 1);
    pin_to_one_processor();
    CHECK_EQUAL(open_cpu()->info.compute_units, 5);
}

TEST(the_instruction_set_can_be_capped) {
    setenv("BRIM_CPU_ISA", "portable", 1);
    const brim_device *device = open_cpu();
    CHECK(strcmp(device->info.architecture, "portable") == 0);
    CHECK_EQUAL(brim_gemm_kernel_count(device), 2);
    brim_gemm_kernel_info kernel = {.struct_size = sizeof kernel};
    CHECK_OK(brim_gemm_kernel_get_info(device, 0, &kernel));
    CHECK(strstr(kernel.name, "portable") != NULL);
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
