/* One run of a prepared plan: binds the operands' addresses, and launches. */
#include "base/error.h"
#include "gemm/cuda/launch.h"

/* The helper kernels loop over their work, so one wave of groups is enough. */
enum {
    HELPER_GROUPS_PER_UNIT = 4
};

static uint64_t address_of(brim_buffer buffer) {
    return (uint64_t)(uintptr_t)buffer_address(buffer);
}

static int64_t groups_for(const brim_gemm_plan *plan, const brim_queue *queue, int64_t pieces) {
    const int32_t budget = plan->candidate.solution.compute_units;
    const int64_t wave = (int64_t)HELPER_GROUPS_PER_UNIT * queue->compute_units;
    return partition_min(pieces, budget > 0 && budget < queue->compute_units ? budget : wave);
}

static brim_status launch_helper(const brim_gemm_plan *plan, const brim_queue *queue,
                                 const brim_kernel *kernel, int64_t groups, uint32_t shared_bytes,
                                 const void *parameters) {
    const cuda_launch launch = {.groups = (uint32_t)groups,
                                .threads = HELPER_THREADS,
                                .shared_bytes = shared_bytes,
                                .cluster_size = 1,
                                .overlap_previous = plan->candidate.solution.compute_units == 0};
    return brim_cuda_launch(queue, kernel, &launch, parameters);
}

static void bind_output(const prepared_plan *prepared, const brim_gemm_operands *operands,
                        gemm_output *output) {
    output->d.address = address_of(operands->d);
    output->d.scale = (float)operands->alpha;
    if (operands->beta != 0) {
        strided_matrix *c = &output->addends[output->addend_count++];
        *c = prepared->c;
        c->address = address_of(operands->c);
        c->scale = (float)operands->beta;
    }
    if (prepared->bias.type != BRIM_TYPE_NONE) {
        strided_matrix *bias = &output->addends[output->addend_count++];
        *bias = prepared->bias;
        bias->address = address_of(operands->bias);
    }
}

static void bind_lines(line_source *source, uint64_t address) {
    source->address = address;
    source->span_begin += address;
    source->span_end += address;
}

static brim_status bind_view(const cuda_tensor_view *unbound, const void *address,
                             tensor_map *map) {
    cuda_tensor_view view = *unbound;
    view.address = address;
    return brim_cuda_encode_tensor_map(&view, map);
}

static brim_status bind_input(const brim_gemm_plan *plan, const brim_gemm_operands *operands,
                              int side, gemm_parameters *gemm, pack_job *job) {
    const prepared_input *input = &((const prepared_plan *)plan->state)->inputs[side];
    const char *address = buffer_address(input->operand ? operands->b : operands->a);
    if (input->packed) {
        bind_lines(&job->source, (uintptr_t)address);
        address =
            buffer_address(operands->workspace) +
            (input->operand ? plan->workspace.packed_b_offset : plan->workspace.packed_a_offset);
        job->destination = (uintptr_t)address;
    }
    for (int i = 0; i < 2; i++) {
        if (gemm->inputs[side].maps >> i & 1)
            BRIM_TRY(bind_view(&input->views[i], address, &gemm->input_maps[side][i]));
    }
    bind_lines(&gemm->input_lines[side], (uintptr_t)address);
    return BRIM_OK;
}

static brim_status run_without_product(const brim_gemm_plan *plan, const brim_queue *queue,
                                       const brim_gemm_operands *operands) {
    const prepared_plan *prepared = plan->state;
    without_product_parameters parameters = {prepared->gemm.output, plan->problem.batch_count};
    bind_output(prepared, operands, &parameters.output);
    const int64_t elements = plan->problem.m * plan->problem.n * plan->problem.batch_count;
    return launch_helper(plan, queue, prepared->catalogue->without_product,
                         groups_for(plan, queue, partition_divide_up(elements, HELPER_THREADS)), 0,
                         &parameters);
}

static brim_status run_product(const brim_gemm_plan *plan, const brim_queue *queue,
                               const brim_gemm_operands *operands) {
    const prepared_plan *prepared = plan->state;
    const int32_t cluster = (int32_t)prepared->launch.cluster_size;
    if (cluster > queue->compute_units || (cluster > PORTABLE_CLUSTER_GROUPS &&
                                           queue->compute_units < plan->device->info.compute_units))
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "gemm: the plan's clusters of %d do not fit the queue's %d compute units; "
                         "plan with the queue in the preference",
                         cluster, queue->compute_units);
    gemm_parameters gemm = prepared->gemm;
    pack_parameters pack = prepared->pack;
    const uint64_t workspace = address_of(operands->workspace);
    gemm.claim_counter = workspace + (uint64_t)plan->workspace.claim_offset;
    gemm.tile_counters = workspace + (uint64_t)plan->workspace.counters_offset;
    gemm.sharing.slots = workspace + (uint64_t)plan->workspace.slots_offset;
    bind_output(prepared, operands, &gemm.output);
    const strided_matrix *bias = &prepared->bias;
    const bool vector = bias->type != BRIM_TYPE_NONE && (!bias->row_bytes || !bias->column_bytes);
    gemm.matrix_addends = gemm.output.addend_count - vector;
    gemm.has_epilogue = gemm.output.addend_count > 0 || gemm.output.activation != ACTIVATION_NONE;
    gemm.store_scale = gemm.has_epilogue ? 1 : gemm.output.d.scale;
    for (int i = 0; i < 2; i++) {
        BRIM_TRY(bind_input(plan, operands, i, &gemm, &pack.jobs[i]));
        const cuda_tensor_view *view = &prepared->d_views[i];
        if (gemm.store == STORE_BOXES_BY_TMA && view->box[0] > 0 && view->box[1] > 0)
            BRIM_TRY(
                bind_view(view, buffer_address(operands->d), i ? &gemm.d_edge_map : &gemm.d_map));
    }

    const int64_t pack_pieces = pack.jobs[0].pieces + pack.jobs[1].pieces;
    if (pack_pieces > 0)
        BRIM_TRY(launch_helper(plan, queue, prepared->catalogue->pack,
                               groups_for(plan, queue, pack_pieces), 0, &pack));
    BRIM_TRY(brim_cuda_launch(queue, prepared->kernel, &prepared->launch, &gemm));
    if (gemm.fixup != FIXUP_SECOND_KERNEL)
        return BRIM_OK;
    reduce_parameters reduce = prepared->reduce;
    reduce.sharing.slots = gemm.sharing.slots;
    reduce.output = gemm.output;
    return launch_helper(plan, queue, prepared->catalogue->reduce, prepared->reduce_groups,
                         reduce.way_bits ? 16 * REDUCE_QUADS * HELPER_THREADS : 0, &reduce);
}

brim_status brim_cuda_run(const brim_gemm_plan *plan, brim_queue *queue,
                          const brim_gemm_operands *operands) {
    bool pushed;
    BRIM_TRY(brim_cuda_enter(plan->device, &pushed));
    const brim_status status = plan->problem.k == 0 || operands->alpha == 0
                                   ? run_without_product(plan, queue, operands)
                                   : run_product(plan, queue, operands);
    brim_cuda_leave(pushed);
    return status;
}
