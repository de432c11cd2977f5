#include "gemm/opencl/launch.h"

#include "gemm/opencl/geometry.h"

_Static_assert((int)OPENCL_RELU == BRIM_ACTIVATION_RELU &&
                   (int)OPENCL_GELU == BRIM_ACTIVATION_GELU &&
                   (int)OPENCL_SILU == BRIM_ACTIVATION_SILU &&
                   (int)OPENCL_GELU_TANH == BRIM_ACTIVATION_GELU_TANH,
               "the kernels' activations are the API's");

enum {
    /* PoCL compiles a kernel again for a grid of more work-items than this. */
    MAX_CPU_ITEMS = 65534,
    MAX_GPU_ITEMS = 1 << 30,
};

typedef struct plan_state {
    const opencl_kernels *kernels;
    opencl_parameters parameters;
} plan_state;

/* The kernels' buffers after A, B, C, D and the bias. */
enum {
    WORKSPACE_BUFFER = GEMM_BIAS + 1,
    ALPHA_BUFFER,
    BETA_BUFFER,
    BUFFER_COUNT,
};

/* The kernels' arguments, but for the local memory. */
typedef struct launch {
    const opencl_row *row;
    opencl_parameters parameters;
    void *buffers[BUFFER_COUNT];
    double alpha;
    double beta;
} launch;

static brim_argument value_argument(const void *value, int32_t bytes) {
    return (brim_argument){.kind = BRIM_ARGUMENT_VALUE, .value = value, .value_bytes = bytes};
}

/* `local_bytes` is 0 for the kernel that takes no local memory. */
static brim_status submit(const launch *l, const brim_kernel *kernel, brim_queue *queue,
                          int64_t groups, int64_t local_bytes) {
    const int32_t real_bytes = l->row->real_bytes;
    const float singles[] = {(float)l->alpha, (float)l->beta};
    brim_argument arguments[BUFFER_COUNT + 4] = {
        value_argument(&l->parameters, sizeof l->parameters)};
    int32_t count = 1;
    for (int i = 0; i < BUFFER_COUNT; i++)
        arguments[count++] =
            (brim_argument){.kind = BRIM_ARGUMENT_BUFFER, .buffer = {l->buffers[i], 0}};
    arguments[count++] =
        value_argument(real_bytes == 4 ? (const void *)&singles[0] : &l->alpha, real_bytes);
    arguments[count++] =
        value_argument(real_bytes == 4 ? (const void *)&singles[1] : &l->beta, real_bytes);
    if (local_bytes > 0)
        arguments[count++] = (brim_argument){.kind = BRIM_ARGUMENT_LOCAL_MEMORY};
    const int64_t most_items =
        opencl_device_of(queue->device)->is_cpu ? MAX_CPU_ITEMS : MAX_GPU_ITEMS;
    const brim_grid grid =
        opencl_grid(l->row, partition_min(groups, most_items / l->row->items), local_bytes);
    return brim_kernel_submit(kernel, queue, &grid, arguments, count, 100, NULL);
}

brim_status brim_opencl_warm_up(const opencl_row *row, const opencl_kernels *kernels) {
    const launch nothing = {.row = row,
                            .parameters = {.launch = PARTITION_STATIC, .piece_rows = 1}};
    brim_queue *queue = NULL;
    BRIM_TRY(brim_queue_create(kernels->multiply->device, &queue));
    brim_status status = submit(&nothing, kernels->multiply, queue, 1, 1);
    if (status == BRIM_OK)
        status = submit(&nothing, kernels->reduce, queue, 1, 0);
    if (status == BRIM_OK)
        status = brim_queue_finish(queue);
    brim_queue_destroy(queue);
    return status;
}

brim_status brim_opencl_gemm_prepare(const gemm_task *task, brim_gemm_plan *plan) {
    plan_state *state = malloc(sizeof *state);
    if (!state)
        return BRIM_FAIL(BRIM_ERROR_OUT_OF_MEMORY, "gemm: no memory for a plan");
    plan->state = state;
    state->parameters = brim_opencl_geometry(task, &plan->candidate);
    state->parameters.partition = plan->candidate.partition;
    state->parameters.order = plan->order;
    return brim_opencl_load_row(plan->device, opencl_row_of(&plan->candidate), &state->kernels);
}

static launch bind(const brim_gemm_plan *plan, const brim_gemm_operands *operands) {
    launch l = {.row = opencl_row_of(&plan->candidate),
                .parameters = ((const plan_state *)plan->state)->parameters,
                .alpha = operands->alpha,
                .beta = operands->beta};
    opencl_parameters *p = &l.parameters;
    const int64_t real_bytes = l.row->real_bytes;
    const brim_buffer buffers[] = {p->swapped ? operands->b : operands->a,
                                   p->swapped ? operands->a : operands->b, operands->c, operands->d,
                                   operands->bias};
    opencl_matrix *matrices[] = {&p->a, &p->b, &p->c, &p->d, &p->bias};
    for (int i = 0; i <= GEMM_BIAS; i++) {
        l.buffers[i] = buffers[i].handle;
        matrices[i]->offset = buffers[i].offset_bytes / real_bytes;
    }
    l.buffers[ALPHA_BUFFER] = operands->alpha_buffer.handle;
    l.buffers[BETA_BUFFER] = operands->beta_buffer.handle;
    p->alpha_offset = operands->alpha_buffer.offset_bytes / real_bytes;
    p->beta_offset = operands->beta_buffer.offset_bytes / real_bytes;
    if (plan->workspace.total_bytes > 0) {
        const int64_t origin = operands->workspace.offset_bytes;
        l.buffers[WORKSPACE_BUFFER] = operands->workspace.handle;
        p->claim_offset = (origin + plan->workspace.claim_offset) / real_bytes;
        p->slots_offset = (origin + plan->workspace.slots_offset) / real_bytes;
    }
    if (!gemm_multiplies(operands)) {
        p->k = 0;
        p->partition = partition_make(PARTITION_DATA_PARALLEL, p->partition.tiles, 1,
                                      p->partition.workers, 0, 0);
    }
    return l;
}

static brim_status check_access(const brim_gemm_plan *plan, const brim_gemm_operands *operands) {
    void *const memory[GEMM_OPERAND_COUNT] = {
        [GEMM_A] = operands->a.handle,
        [GEMM_B] = operands->b.handle,
        [GEMM_C] = operands->c.handle,
        [GEMM_D] = operands->d.handle,
        [GEMM_BIAS] = operands->bias.handle,
        [GEMM_ALPHA] = operands->alpha_buffer.handle,
        [GEMM_BETA] = operands->beta_buffer.handle,
    };
    for (gemm_operand i = GEMM_A; i < GEMM_OPERAND_COUNT; i++)
        BRIM_TRY(brim_opencl_check_access(brim_gemm_operand_name(i), memory[i], i != GEMM_D,
                                          i == GEMM_D));
    if (plan->workspace.total_bytes == 0)
        return BRIM_OK;
    return brim_opencl_check_access("the workspace", operands->workspace.handle, true, true);
}

brim_status brim_opencl_gemm_run(const brim_gemm_plan *plan, brim_queue *queue,
                                 const brim_gemm_operands *operands) {
    BRIM_TRY(check_access(plan, operands));
    const opencl_kernels *kernels = ((const plan_state *)plan->state)->kernels;
    const launch l = bind(plan, operands);
    const opencl_parameters *p = &l.parameters;
    if (p->launch == PARTITION_DYNAMIC) {
        const uint32_t zero = 0;
        BRIM_TRY(OPENCL_CALL(clEnqueueFillBuffer, queue->native, operands->workspace.handle, &zero,
                             sizeof zero, (size_t)(p->claim_offset * l.row->real_bytes),
                             sizeof zero, 0, NULL, NULL));
    }
    const int64_t most_groups =
        plan->candidate.solution.compute_units > 0 ? plan->candidate.resident : INT64_MAX;
    const int64_t groups = partition_groups(p->partition, (int)p->launch);
    BRIM_TRY(submit(&l, kernels->multiply, queue, partition_min(groups, most_groups),
                    brim_opencl_local_bytes(l.row, p->blocks)));
    if (!partition_shares_a_tile(p->partition))
        return BRIM_OK;
    const int64_t pieces = (p->partition.tiles - p->partition.whole_tiles) *
                           partition_divide_up(p->tile_rows, p->piece_rows);
    return submit(&l, kernels->reduce, queue, partition_min(pieces, most_groups), 0);
}
