/* Settings, names, sized structs, and the arguments of devices, queues and buffers. */
#include "base/checked.h"
#include "base/settings.h"
#include "base/sized.h"
#include "harness.h"

#include <brim/brim.h>
#include <stdio.h>
#include <stdlib.h>

TEST(settings_are_parsed_in_either_case) {
    setenv("BRIM_GEMM_WORKSPACE_LIMIT", "32mib", 1);
    setenv("BRIM_GEMM_TILE", "128X256", 1);
    setenv("BRIM_GEMM_SCHEDULE", "Two-Tile", 1);
    setenv("BRIM_GEMM_WORKERS", "2147483647", 1);
    setenv("BRIM_NUM_THREADS", "", 1);
    CHECK_OK(brim_settings_check());
    const settings *parsed = brim_settings();
    CHECK_EQUAL(parsed->workspace_limit_bytes, 32 << 20);
    CHECK(parsed->tile[0] == 128 && parsed->tile[1] == 256 && parsed->tile[2] == 0);
    CHECK_EQUAL(parsed->schedule, BRIM_SCHEDULE_TWO_TILE);
    CHECK_EQUAL(parsed->workers, INT32_MAX);
    CHECK_EQUAL(parsed->threads, 0);
}

static void check_refused(const char *name, const char *value) {
    char message[128];
    (void)snprintf(message, sizeof message, "%s (\"%s\") must be", name, value);
    setenv(name, value, 1);
    brim_device *device;
    CHECK_FAILS(brim_device_open(NULL, &device), BRIM_ERROR_SETTING, message);
}

/* Settings are read once, so each bad value needs a test's process to itself. */
#define REFUSED(test, name, value)                                                                 \
    TEST(test##_is_refused) {                                                                      \
        check_refused(name, value);                                                                \
    }

REFUSED(a_count_of_zero, "BRIM_NUM_THREADS", "0")
REFUSED(a_count_past_32_bits, "BRIM_GEMM_WORKERS", "2147483648")
REFUSED(a_count_with_a_tail, "BRIM_GEMM_COMPUTE_UNITS", "4x")
REFUSED(a_negative_size, "BRIM_GEMM_WORKSPACE_LIMIT", "-1")
REFUSED(a_size_that_overflows, "BRIM_GEMM_WORKSPACE_LIMIT", "8589934592GiB")
REFUSED(an_unknown_unit, "BRIM_GEMM_WORKSPACE_LIMIT", "32MB")
REFUSED(a_tile_of_one_size, "BRIM_GEMM_TILE", "128")
REFUSED(a_tile_of_four_sizes, "BRIM_GEMM_TILE", "1x2x3x4")
REFUSED(a_switch_in_words, "BRIM_LOG", "yes")
REFUSED(an_unknown_instruction_set, "BRIM_CPU_ISA", "sse2")
REFUSED(an_unknown_device, "BRIM_DEVICE", "cuda:-1")

TEST(an_unknown_name_lists_the_known_ones) {
    brim_type type = BRIM_TYPE_FP64;
    CHECK_FAILS(brim_type_from_name("half", &type), BRIM_ERROR_INVALID_ARGUMENT,
                "type (\"half\") must be one of: fp16, bf16, fp32, fp64");
    CHECK_FAILS(brim_type_from_name(NULL, &type), BRIM_ERROR_INVALID_ARGUMENT, "NULL");
    CHECK_EQUAL(type, BRIM_TYPE_FP64);
    CHECK(!brim_type_name(BRIM_TYPE_NONE) && !brim_type_name((brim_type)-1));
}

TEST(older_and_newer_structs_are_read_and_written) {
    size_t own[3] = {0, 9, 9};
    size_t older[2] = {sizeof older, 1};
    size_t newer[4] = {sizeof newer, 1, 2, 0};
    CHECK_OK(brim_sized_read("thing", older, sizeof older, own, sizeof own));
    CHECK(own[0] == sizeof own && own[1] == 1 && own[2] == 0);
    CHECK_OK(brim_sized_read("thing", newer, sizeof older, own, sizeof own));
    CHECK_EQUAL(own[2], 2);

    newer[3] = 1;
    CHECK_FAILS(brim_sized_read("thing", newer, sizeof older, own, sizeof own),
                BRIM_ERROR_INVALID_ARGUMENT, "byte 24 is not zero");
    own[1] = 5;
    CHECK_OK(brim_sized_write("thing", newer, sizeof older, own, sizeof own));
    CHECK(newer[0] == sizeof newer && newer[1] == 5 && newer[3] == 0);
    older[0] = 0;
    CHECK_FAILS(brim_sized_write("thing", older, sizeof older, own, sizeof own),
                BRIM_ERROR_INVALID_ARGUMENT, "thing: struct_size (0)");
}

TEST(sizes_saturate) {
    CHECK_EQUAL(saturating_round_up(17, 16), 32);
    CHECK_EQUAL(saturating_round_up(INT64_MAX - 1, 16), INT64_MAX);
    CHECK_EQUAL(saturating_multiply(INT64_C(1) << 32, INT64_C(1) << 31), INT64_MAX);
}

TEST(queues_and_buffers_name_a_bad_argument) {
    brim_device *device;
    brim_queue *queue;
    brim_buffer buffer;
    CHECK_OK(brim_device_open("cpu", &device));
    CHECK_FAILS(brim_queue_wrap(device, &buffer, &queue), BRIM_ERROR_INVALID_ARGUMENT,
                "must be NULL on the CPU");
    CHECK_FAILS(brim_buffer_allocate(device, -1, &buffer), BRIM_ERROR_INVALID_ARGUMENT,
                "bytes (-1) must not be negative");
    CHECK_OK(brim_buffer_allocate(device, 0, &buffer));
    CHECK_OK(brim_queue_create(device, &queue));
    CHECK_FAILS(brim_buffer_write(queue, buffer, "x", 1), BRIM_ERROR_INVALID_ARGUMENT,
                "the handle must not be NULL");
    brim_queue_destroy(queue);
}
