/* Which kernels the CPU device has. */
#include "harness.h"
#include "runtime/cpu/machine.h"

#include <brim/brim.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS_OF_A_SET = 8 /* one for each type, and the dot rows of fp32 and fp64 */
};

static brim_device *open_cpu(void) {
    brim_device *device = NULL;
    CHECK_OK(brim_device_open("cpu", &device));
    return device;
}

/* The catalogue starts with one instruction set's rows, and they cover every type. */
static void check_first_rows(const brim_device *device, const char *prefix) {
    uint64_t types = 0;
    for (int32_t index = 0; index < ROWS_OF_A_SET; index++) {
        brim_gemm_kernel_info kernel = {.struct_size = sizeof kernel};
        CHECK_OK(brim_gemm_kernel_get_info(device, index, &kernel));
        CHECK(strncmp(kernel.name, prefix, strlen(prefix)) == 0);
        types |= kernel.input_types;
    }
    for (int type = BRIM_TYPE_FP16; type <= BRIM_TYPE_COMPLEX_FP64; type++)
        CHECK(types >> type & 1);
}

TEST(the_instruction_set_can_be_capped) {
    setenv("BRIM_CPU_ISA", "portable", 1);
    const brim_device *device = open_cpu();
    CHECK(strcmp(device->info.architecture, "portable") == 0);
    CHECK_EQUAL(brim_gemm_kernel_count(device), ROWS_OF_A_SET);
    check_first_rows(device, "gemm_portable_");
}

#ifdef __aarch64__
/* test_cpu_gemm forces every row that the device lists, so this shows that it runs NEON's. */
TEST(an_arm_processor_has_the_neon_rows) {
    const brim_device *device = open_cpu();
    CHECK(strcmp(device->info.architecture, "neon") == 0);
    CHECK_EQUAL(brim_gemm_kernel_count(device), 2 * ROWS_OF_A_SET);
    check_first_rows(device, "gemm_neon_");
}
#endif
