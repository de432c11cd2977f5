/* Products on a caller's own buffers: what a cl_mem lets a run check, and what a run never does. */
#include "own_context.h"
#include "runtime/opencl/library.h"

enum {
    SIDE = 16,
    BYTES = SIDE * SIDE * (int)sizeof(float), /* a multiple of any sub-buffer's alignment */
    DEPTH = 4096,
};

static brim_gemm_problem problem_of(int64_t k) {
    return (brim_gemm_problem){.struct_size = sizeof(brim_gemm_problem),
                               .m = SIDE,
                               .n = SIDE,
                               .k = k,
                               .a = {BRIM_TYPE_FP32, .row_stride = 1},
                               .b = {BRIM_TYPE_FP32, .column_stride = 1},
                               .d = {BRIM_TYPE_FP32, .row_stride = SIDE, .column_stride = 1}};
}

/* Four matrices of ones in one buffer. */
static cl_mem ones(const own_context *own) {
    float values[4 * SIDE * SIDE];
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        values[i] = 1;
    return own_buffer(own, sizeof values, values);
}

static void check_all(const own_context *own, brim_buffer d, float value) {
    float values[SIDE * SIDE];
    CHECK_OK(brim_buffer_read(own->queue, values, d, sizeof values));
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        CHECK(values[i] == value);
}

TEST(operands_are_bounded_and_compared_through_sub_buffers) {
    const own_context own = open_own_context();
    cl_mem whole = ones(&own);
    cl_mem second = own_sub_buffer(whole, BYTES, BYTES);
    brim_gemm_problem problem = problem_of(3);
    brim_gemm_operands operands = {.struct_size = sizeof operands,
                                   .alpha = 1,
                                   .a = {whole, BYTES},
                                   .b = {whole},
                                   .d = {second}};
    CHECK_FAILS(brim_gemm(own.queue, &problem, &operands), BRIM_ERROR_INVALID_ARGUMENT,
                "must not overlap A");
    operands.a = (brim_buffer){whole, 4 * BYTES - 60};
    CHECK_FAILS(brim_gemm(own.queue, &problem, &operands), BRIM_ERROR_INVALID_ARGUMENT,
                "A (bytes 4036 to 4100) must lie in its buffer of 4096 bytes");
    operands.a.offset_bytes = 56;
    problem.a.row_stride = -1;
    CHECK_FAILS(brim_gemm(own.queue, &problem, &operands), BRIM_ERROR_INVALID_ARGUMENT,
                "A (bytes -4 to 60)");
    operands.a.offset_bytes = 62;
    CHECK_FAILS(brim_gemm(own.queue, &problem, &operands), BRIM_ERROR_INVALID_ARGUMENT, "aligned");
    CHECK_OK(brim_buffer_allocate(own.listed, BYTES, &operands.a));
    CHECK_FAILS(brim_gemm(own.queue, &problem, &operands), BRIM_ERROR_INVALID_ARGUMENT,
                "must be in the context");
    check_all(&own, operands.d, 1);

    operands.a = (brim_buffer){whole, 60};
    operands.c = operands.d;
    operands.beta = 2;
    CHECK_OK(brim_gemm(own.queue, &problem, &operands));
    check_all(&own, operands.d, 5);
}

static brim_buffer ones_with(const own_context *own, cl_mem_flags flags) {
    const cl_buffer_region region = {0, BYTES};
    return (brim_buffer){
        clCreateSubBuffer(ones(own), flags, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL), 0};
}

TEST(a_buffers_flags_must_allow_what_the_kernels_do) {
    const own_context own = open_own_context();
    const brim_gemm_problem problem = problem_of(3);
    brim_gemm_operands operands = {.struct_size = sizeof operands,
                                   .alpha = 1,
                                   .a = ones_with(&own, CL_MEM_READ_ONLY),
                                   .b = ones_with(&own, CL_MEM_WRITE_ONLY),
                                   .d = ones_with(&own, CL_MEM_WRITE_ONLY)};
    CHECK_FAILS(brim_gemm(own.queue, &problem, &operands), BRIM_ERROR_INVALID_ARGUMENT,
                "of B must not be CL_MEM_WRITE_ONLY");
    operands.b = operands.a;
    CHECK_OK(brim_gemm(own.queue, &problem, &operands));
    check_all(&own, operands.d, 3);
    operands.c = operands.d;
    operands.beta = 1;
    CHECK_FAILS(brim_gemm(own.queue, &problem, &operands), BRIM_ERROR_INVALID_ARGUMENT,
                "of C must not be CL_MEM_WRITE_ONLY");
    operands.c = operands.d = ones_with(&own, CL_MEM_READ_ONLY);
    CHECK_FAILS(brim_gemm(own.queue, &problem, &operands), BRIM_ERROR_INVALID_ARGUMENT,
                "of D must not be CL_MEM_READ_ONLY");
    check_all(&own, operands.d, 1);
}

TEST(a_run_checks_its_workspace_and_neither_compiles_nor_allocates) {
    const own_context own = open_own_context();
    const brim_gemm_problem problem = problem_of(DEPTH);
    const brim_gemm_preference preference = {.struct_size = sizeof preference,
                                             .workspace_limit_bytes = BRIM_WORKSPACE_UNLIMITED,
                                             .schedule = BRIM_SCHEDULE_SPLIT_K,
                                             .launch = BRIM_LAUNCH_DYNAMIC,
                                             .splits = 2};
    brim_gemm_solution solution = {.struct_size = sizeof solution};
    brim_gemm_plan *plan;
    int32_t found;
    CHECK_OK(brim_gemm_find_solutions(own.device, &problem, &preference, &solution, 1, &found));
    CHECK_OK(brim_gemm_plan_create(own.device, &problem, &solution, &plan));
    cl_mem whole = ones(&own);
    brim_gemm_operands operands = {.struct_size = sizeof operands,
                                   .alpha = 1,
                                   .a = {whole},
                                   .b = {whole},
                                   .d = {whole, BYTES},
                                   .workspace_bytes = solution.workspace_bytes};
    CHECK_OK(brim_buffer_allocate(own.device, solution.workspace_bytes + 16, &operands.workspace));

    brim_gemm_operands unreadable = operands;
    unreadable.workspace.handle = clCreateBuffer(own.context, CL_MEM_WRITE_ONLY,
                                                 (size_t)solution.workspace_bytes, NULL, NULL);
    CHECK_FAILS(brim_gemm_run(plan, own.queue, &unreadable), BRIM_ERROR_INVALID_ARGUMENT,
                "of the workspace must not be CL_MEM_WRITE_ONLY");

    /* A call to any of these now ends the test. */
    brim_opencl.clBuildProgram = NULL;
    brim_opencl.clCreateKernel = NULL;
    brim_opencl.clCreateBuffer = NULL;
    brim_opencl.clCreateSubBuffer = NULL;
    brim_opencl.clFinish = NULL;
    operands.workspace.offset_bytes = 32;
    CHECK_FAILS(brim_gemm_run(plan, own.queue, &operands), BRIM_ERROR_WORKSPACE, "must hold");
    operands.workspace.offset_bytes = 16;
    CHECK_OK(brim_gemm_run(plan, own.queue, &operands));
    check_all(&own, operands.d, DEPTH);
    brim_gemm_plan_destroy(plan);
}
