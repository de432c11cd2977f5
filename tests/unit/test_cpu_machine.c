/* Which kernels the CPU device has. */
#include "harness.h"
#include "runtime/cpu/machine.h"

#include <brim/brim.h>
#include <stdlib.h>
#include <string.h>

static brim_device *open_cpu(void) {
    brim_device *device = NULL;
    CHECK_OK(brim_device_open("cpu", &device));
    return device;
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
