/*
 * A linear layer, D = relu(A * B + bias), on the best device present: find a solution within a
 * workspace limit, make a plan, run it and check every element.
 */
#include <brim/brim.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A small output and a deep K: too few tiles to go round, unless workers share them. */
enum {
    M = 24,
    N = 16,
    K = 65536
};

static void check(brim_status status) {
    if (status != BRIM_OK) {
        fprintf(stderr, "%s: %s\n", brim_status_name(status), brim_last_error());
        exit(EXIT_FAILURE);
    }
}

/* Small integers, so that every sum is exact. */
static float element(int64_t index) {
    return (float)(index % 7 - 3);
}

/* Puts `count` elements on the device, as fp32 or as bf16, which is fp32's upper half. */
static brim_buffer upload(brim_queue *queue, brim_type type, int64_t count) {
    static union {
        float fp32[M * K];
        uint16_t bf16[M * K];
    } host;
    for (int64_t i = 0; i < count; i++) {
        const float value = element(i);
        uint32_t bits = 0;
        memcpy(&bits, &value, sizeof bits);
        if (type == BRIM_TYPE_BF16)
            host.bf16[i] = (uint16_t)(bits >> 16);
        else
            host.fp32[i] = value;
    }
    brim_buffer buffer;
    const int64_t bytes = count * brim_type_bytes(type);
    check(brim_buffer_allocate(brim_queue_device(queue), bytes, &buffer));
    check(brim_buffer_write(queue, buffer, &host, bytes));
    return buffer;
}

static int count_wrong(const float *d) {
    int wrong = 0;
    for (int64_t row = 0; row < M; row++) {
        for (int64_t column = 0; column < N; column++) {
            float sum = element(column);
            for (int64_t k = 0; k < K; k++)
                sum += element(row * K + k) * element(column * K + k);
            wrong += d[row * N + column] != (sum > 0 ? sum : 0);
        }
    }
    return wrong;
}

int main(void) {
    brim_device *device = NULL;
    brim_queue *queue = NULL;
    brim_device_info info = {.struct_size = sizeof info};
    check(brim_device_open(NULL, &device));
    check(brim_device_get_info(device, &info));
    check(brim_queue_create(device, &queue));

    const brim_type input = info.backend == BRIM_BACKEND_CUDA ? BRIM_TYPE_BF16 : BRIM_TYPE_FP32;
    const brim_gemm_problem problem = {
        .struct_size = sizeof problem,
        .m = M,
        .n = N,
        .k = K,
        .a = {.type = input, .row_stride = K, .column_stride = 1},
        .b = {.type = input, .row_stride = 1, .column_stride = K},
        .d = {.type = BRIM_TYPE_FP32, .row_stride = N, .column_stride = 1},
        .bias = {.type = BRIM_TYPE_FP32, .column_stride = 1}, /* one value for each column */
        .activation = BRIM_ACTIVATION_RELU,
    };
    const brim_gemm_preference preference = {.struct_size = sizeof preference,
                                             .workspace_limit_bytes = 32 << 20};
    brim_gemm_solution solution = {.struct_size = sizeof solution};
    brim_gemm_plan *plan = NULL;
    int32_t found = 0;
    check(brim_gemm_find_solutions(device, &problem, &preference, &solution, 1, &found));
    check(brim_gemm_plan_create(device, &problem, &solution, &plan));
    printf("%s: %s, %s, %" PRId64 " bytes of workspace\n", info.name, solution.kernel,
           brim_schedule_name(solution.schedule), solution.workspace_bytes);

    float d[M * N];
    brim_gemm_operands operands = {
        .struct_size = sizeof operands,
        .alpha = 1,
        .a = upload(queue, input, (int64_t)M * K),
        .b = upload(queue, input, (int64_t)N * K),
        .bias = upload(queue, BRIM_TYPE_FP32, N),
        .workspace_bytes = solution.workspace_bytes,
    };
    check(brim_buffer_allocate(device, sizeof d, &operands.d));
    check(brim_buffer_allocate(device, solution.workspace_bytes, &operands.workspace));
    check(brim_gemm_run(plan, queue, &operands));
    check(brim_buffer_read(queue, d, operands.d, sizeof d));

    const brim_buffer buffers[] = {operands.a, operands.b, operands.bias, operands.d,
                                   operands.workspace};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
        check(brim_buffer_free(device, buffers[i]));
    brim_gemm_plan_destroy(plan);
    brim_queue_destroy(queue);

    const int wrong = count_wrong(d);
    printf("%d of %d elements are wrong\n", wrong, M * N);
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
