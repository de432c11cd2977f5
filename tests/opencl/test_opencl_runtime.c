/* Devices, queues, buffers and kernels, on a caller's own context. */
#include "own_context.h"
#include "runtime/opencl/library.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum {
    COUNT = 2048,
    GROUP_SIZE = 6,
    THREADS = 4,
    ROUNDS = 200,
};

static const char text[] =
    "kernel void add(global int *x, int step, local int *staged) {\n"
    "    staged[get_local_id(0)] = step;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    x[get_global_id(0)] += staged[get_local_size(0) - 1 - get_local_id(0)];\n"
    "}\n"
    "kernel __attribute__((reqd_work_group_size(4, 2, 1))) void fixed(global int *x) {\n"
    "    local int own[256];\n"
    "    own[x[0] & 255] = 1;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    x[1] = own[x[2] & 255];\n"
    "}\n"
    "kernel void pair(global int *x, local int *first, local int *second) {\n"
    "    first[x[0]] = 3;\n"
    "    second[x[0]] = 4;\n"
    "    x[1] = first[x[1]] * second[x[1]];\n"
    "}\n";

static brim_kernel *compile(brim_device *device, const char *entry) {
    const brim_kernel_source source = {.struct_size = sizeof source, .text = text, .entry = entry};
    brim_kernel *kernel;
    CHECK_OK(brim_kernel_compile(device, &source, &kernel));
    return kernel;
}

static brim_status add(const brim_kernel *kernel, brim_queue *queue, brim_buffer x, int32_t step,
                       int32_t argument_count) {
    const brim_grid grid = {.struct_size = sizeof grid,
                            .groups = {2},
                            .group_size = {GROUP_SIZE},
                            .local_memory_bytes = GROUP_SIZE * sizeof step};
    const brim_argument arguments[] = {
        {.kind = BRIM_ARGUMENT_BUFFER, .buffer = x},
        {.kind = BRIM_ARGUMENT_VALUE, .value = &step, .value_bytes = sizeof step},
        {.kind = BRIM_ARGUMENT_LOCAL_MEMORY}};
    return brim_kernel_launch(kernel, queue, &grid, arguments, argument_count, NULL, NULL);
}

static void check_added(brim_queue *queue, void *memory, int first, int32_t sum) {
    int32_t x[COUNT];
    CHECK_OK(brim_buffer_read(queue, x, (brim_buffer){memory, 0}, sizeof x));
    for (int i = 0; i < COUNT; i++)
        CHECK_EQUAL(x[i], i >= first && i < first + 2 * GROUP_SIZE ? sum : 0);
}

TEST(a_pair_of_context_and_device_has_one_handle) {
    const own_context own = open_own_context();
    brim_device_info info = {.struct_size = sizeof info};
    brim_device *again;
    CHECK(own.device != own.listed && brim_opencl_context(own.device) == own.context);
    CHECK_OK(brim_opencl_device_wrap(own.context, own.id, &again));
    CHECK(again == own.device);
    CHECK_OK(brim_opencl_device_wrap(brim_opencl_context(own.listed), own.id, &again));
    CHECK(again == own.listed);
    CHECK_OK(brim_device_get_info(own.device, &info));
    CHECK_OK(brim_device_open(info.name, &again));
    CHECK(again == own.device);
    CHECK_FAILS(brim_opencl_device_wrap(own.context, &info, &again), BRIM_ERROR_INVALID_ARGUMENT,
                "one of the context's");
    CHECK_FAILS(brim_opencl_device_wrap(NULL, own.id, &again), BRIM_ERROR_INVALID_ARGUMENT,
                "cl_context");
}

static const char *claimed_version;

static int32_t claim_version(void *id, uint32_t name, size_t bytes, void *value, size_t *needed) {
    if (name != CL_DEVICE_VERSION)
        return clGetDeviceInfo(id, name, bytes, value, needed);
    const int length = snprintf(value, bytes, "%s", claimed_version);
    if (needed)
        *needed = (size_t)length + 1;
    return CL_SUCCESS;
}

TEST(a_device_from_before_version_1_2_is_refused) {
    const own_context own = open_own_context();
    cl_context context = clCreateContext(NULL, 1, &own.id, NULL, NULL, NULL);
    brim_device *device;
    brim_opencl.clGetDeviceInfo = claim_version;
    claimed_version = "OpenCL 1.1 Mesa 22.3";
    CHECK_FAILS(brim_opencl_device_wrap(context, own.id, &device), BRIM_ERROR_UNSUPPORTED,
                "(OpenCL 1.1 Mesa 22.3) must be OpenCL 1.2 or later");
    claimed_version = "OpenCL 1.2 ";
    CHECK_OK(brim_opencl_device_wrap(context, own.id, &device));
}

TEST(a_queue_is_in_order_and_of_the_devices_context) {
    const own_context own = open_own_context();
    brim_queue *queue;
    CHECK_FAILS(brim_queue_wrap(own.listed, own.commands, &queue), BRIM_ERROR_INVALID_ARGUMENT,
                "brim_opencl_device_wrap");
    CHECK_FAILS(brim_queue_wrap(own.device, NULL, &queue), BRIM_ERROR_INVALID_ARGUMENT,
                "no default queue");
    cl_command_queue unordered =
        clCreateCommandQueue(own.context, own.id, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    CHECK_FAILS(brim_queue_wrap(own.device, unordered, &queue), BRIM_ERROR_INVALID_ARGUMENT,
                unordered ? "in order" : "NULL");
    brim_queue_destroy(own.queue);
    CHECK_EQUAL(clFinish(own.commands), CL_SUCCESS);
}

TEST(copies_keep_within_their_buffer) {
    const own_context own = open_own_context();
    brim_buffer buffer;
    int32_t values[] = {7, 8};
    CHECK_OK(brim_buffer_allocate(own.device, 12, &buffer));
    CHECK_OK(brim_buffer_write(own.queue, (brim_buffer){buffer.handle, 4}, values, 8));
    CHECK_OK(brim_buffer_read(own.queue, values, (brim_buffer){buffer.handle, 8}, 4));
    CHECK_EQUAL(values[0], 8);
    CHECK_FAILS(brim_buffer_read(own.queue, values, (brim_buffer){buffer.handle, 8}, 8),
                BRIM_ERROR_INVALID_ARGUMENT, "must fit the 4 bytes");
    CHECK_FAILS(brim_buffer_write(own.queue, (brim_buffer){buffer.handle, 16}, values, 1),
                BRIM_ERROR_INVALID_ARGUMENT, "offset_bytes (16)");
    CHECK_OK(brim_buffer_free(own.device, buffer));
    CHECK_OK(brim_buffer_allocate(own.listed, 4, &buffer));
    CHECK_FAILS(brim_buffer_write(own.queue, buffer, values, 4), BRIM_ERROR_INVALID_ARGUMENT,
                "must be in the context");
}

TEST(a_buffer_beyond_the_largest_names_that_limit) {
    const own_context own = open_own_context();
    cl_ulong most = 0;
    char rule[64];
    brim_buffer buffer;
    clGetDeviceInfo(own.id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof most, &most, NULL);
    (void)snprintf(rule, sizeof rule, "at most %llu bytes", (unsigned long long)most);
    CHECK_FAILS(brim_buffer_allocate(own.device, INT64_C(1) << 50, &buffer),
                BRIM_ERROR_OUT_OF_MEMORY, rule);
}

TEST(local_arguments_must_fit_together) {
    const own_context own = open_own_context();
    brim_kernel *kernel = compile(own.device, "pair");
    brim_kernel_limits limits = {.struct_size = sizeof limits};
    CHECK_OK(brim_kernel_get_limits(kernel, own.queue, 0, &limits));
    int32_t x[2] = {0};
    const brim_argument arguments[] = {
        {.kind = BRIM_ARGUMENT_BUFFER, .buffer = {own_buffer(&own, sizeof x, x)}},
        {.kind = BRIM_ARGUMENT_LOCAL_MEMORY},
        {.kind = BRIM_ARGUMENT_LOCAL_MEMORY}};
    brim_grid grid = {.struct_size = sizeof grid,
                      .groups = {1},
                      .group_size = {1},
                      .local_memory_bytes = limits.max_local_memory_bytes / 4};
    CHECK_OK(brim_kernel_launch(kernel, own.queue, &grid, arguments, 3, NULL, NULL));
    CHECK_OK(brim_buffer_read(own.queue, x, arguments[0].buffer, sizeof x));
    CHECK_EQUAL(x[1], 12);
    grid.local_memory_bytes = limits.max_local_memory_bytes / 2 + 1;
    CHECK_FAILS(brim_kernel_launch(kernel, own.queue, &grid, arguments, 3, NULL, NULL),
                BRIM_ERROR_UNSUPPORTED, "each of its 2 local arguments");
    brim_kernel_destroy(kernel);
}

TEST(a_launch_checks_its_arguments_and_takes_offsets_on_a_cpu) {
    const own_context own = open_own_context();
    brim_kernel *kernel = compile(own.device, "add");
    cl_mem x = own_buffer(&own, COUNT * sizeof(int32_t), (int32_t[COUNT]){0});
    cl_device_type type = 0;
    clGetDeviceInfo(own.id, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    const bool is_cpu = type & CL_DEVICE_TYPE_CPU;
    const brim_status status = is_cpu ? BRIM_OK : BRIM_ERROR_UNSUPPORTED;
    CHECK_EQUAL(add(kernel, own.queue, (brim_buffer){x, 2048}, 5, 3), status);
    CHECK_EQUAL(add(kernel, own.queue, (brim_buffer){own_sub_buffer(x, 1024, 4096), 1024}, 2, 3),
                status);
    CHECK_FAILS(add(kernel, own.queue, (brim_buffer){x, 4}, 1, 3), BRIM_ERROR_UNSUPPORTED,
                "argument 0 of add: offset_bytes (4) must be");
    CHECK_FAILS(add(kernel, own.queue, (brim_buffer){x, 0}, 1, 2), BRIM_ERROR_INVALID_ARGUMENT,
                "argument_count (2) must be 3");
    check_added(own.queue, x, 512, is_cpu ? 7 : 0);
    brim_kernel_destroy(kernel);
}

typedef struct caller {
    const own_context *own;
    const brim_kernel *kernel;
    int32_t step;
} caller;

static void *add_often(void *argument) {
    const caller *c = argument;
    brim_queue *queue;
    CHECK_OK(brim_queue_create(c->own->device, &queue));
    cl_mem x = own_buffer(c->own, COUNT * sizeof(int32_t), (int32_t[COUNT]){0});
    for (int round = 0; round < ROUNDS; round++)
        CHECK_OK(add(c->kernel, queue, (brim_buffer){x, 0}, c->step, 3));
    check_added(queue, x, 0, ROUNDS * c->step);
    brim_queue_destroy(queue);
    return NULL;
}

TEST(threads_share_a_wrapped_kernel) {
    const own_context own = open_own_context();
    brim_kernel_info info = {.struct_size = sizeof info};
    brim_kernel *compiled = compile(own.device, "add");
    brim_kernel *wrapped;
    CHECK_OK(brim_kernel_get_info(compiled, &info));
    CHECK_FAILS(brim_kernel_wrap(own.listed, info.native, &wrapped), BRIM_ERROR_INVALID_ARGUMENT,
                "must be in the context");
    CHECK_OK(brim_kernel_wrap(own.device, info.native, &wrapped));
    pthread_t threads[THREADS];
    caller callers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        callers[i] = (caller){&own, wrapped, i + 1};
        CHECK_EQUAL(pthread_create(&threads[i], NULL, add_often, &callers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    brim_kernel_destroy(wrapped);
    brim_kernel_destroy(compiled);
}

TEST(limits_are_the_compiled_kernels_and_survive_the_cache) {
    const own_context own = open_own_context();
    brim_kernel_destroy(compile(own.device, "add"));
    brim_kernel *kernel = compile(own.device, "fixed");
    brim_device_info device = {.struct_size = sizeof device};
    brim_kernel_info info = {.struct_size = sizeof info};
    brim_kernel_limits limits = {.struct_size = sizeof limits};
    CHECK_OK(brim_device_get_info(own.device, &device));
    CHECK_OK(brim_kernel_get_info(kernel, &info));
    CHECK_OK(brim_kernel_get_limits(kernel, own.queue, 0, &limits));
    CHECK(info.from_cache && info.local_memory_bytes >= 1024);
    CHECK_EQUAL(limits.max_local_memory_bytes, device.local_memory_bytes - info.local_memory_bytes);
    CHECK(limits.max_group_size == 8 && limits.max_group_extent[1] == 2);

    brim_grid grid = {.struct_size = sizeof grid, .dimensions = 2, .group_size = {4, 2}};
    brim_residency residency = {.struct_size = sizeof residency};
    CHECK_OK(brim_kernel_get_residency(kernel, own.queue, &grid, NULL, &residency));
    CHECK(residency.estimated && residency.groups_per_unit > 0 && !residency.cooperative_groups);
    CHECK_EQUAL(residency.groups_on_device, residency.groups_per_unit * device.compute_units);
    grid.group_size[1] = 1;
    CHECK_OK(brim_kernel_get_residency(kernel, own.queue, &grid, NULL, &residency));
    CHECK(residency.reason && residency.groups_on_device == 0);
    brim_kernel_destroy(kernel);
}

TEST(a_compile_error_carries_the_log) {
    const own_context own = open_own_context();
    brim_kernel_source source = {.struct_size = sizeof source,
                                 .text = "\nkernel void f(global int *x) { *x = VALUE; }",
                                 .entry = "g",
                                 .file_name = "mine.cl"};
    brim_kernel *kernel;
    CHECK_FAILS(brim_kernel_compile(own.device, &source, &kernel), BRIM_ERROR_COMPILE, "mine.cl");
    CHECK(strstr(brim_last_error(), ":2:37:"));
    source.options = (const char *const[]){"-no-such-option", NULL};
    CHECK_FAILS(brim_kernel_compile(own.device, &source, &kernel), BRIM_ERROR_COMPILE,
                "-no-such-option");
    source.options = (const char *const[]){"-DOTHER", "-DVALUE=1", NULL};
    CHECK_FAILS(brim_kernel_compile(own.device, &source, &kernel), BRIM_ERROR_COMPILE, "entry (g)");
}
