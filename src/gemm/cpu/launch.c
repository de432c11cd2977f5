/* Hands the partitioner's segments to the pool, and adds up the parts of shared tiles. */
#include "gemm/cpu/launch.h"

#include "base/error.h"
#include "gemm/cpu/tile.h"
#include "gemm/cpu/view.h"
#include "partition/slots.h"
#include "runtime/cpu/pool.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct plan_state {
    cpu_view view;
    int64_t tile_rows;
    int64_t tile_columns;
    cpu_blocking blocking;
} plan_state;

typedef struct launch {
    const brim_gemm_plan *plan;
    const plan_state *state;
    partition partition;
    int64_t k;                  /* 0 if A and B are not read */
    char *a, *b, *c, *d, *bias; /* the view's; NULL where not read */
    char *workspace;
    cpu_output output; /* but for its matrices */
} launch;

typedef struct tile_counter {
    _Atomic int64_t arrived;
    _Atomic int64_t published; /* a pair's slot is filled */
} tile_counter;

_Static_assert(sizeof(tile_counter) <= GEMM_COUNTER_BYTES, "a counter must fit its place");

brim_status brim_cpu_gemm_prepare(const gemm_task *task, brim_gemm_plan *plan) {
    if (plan->candidate.partition.tiles == 0)
        return BRIM_OK;
    plan_state *state = malloc(sizeof *state);
    if (!state)
        return BRIM_FAIL(BRIM_ERROR_OUT_OF_MEMORY, "gemm: no memory for a plan");
    const brim_gemm_solution *solution = &plan->candidate.solution;
    state->view = brim_cpu_view(&plan->problem, solution->swapped);
    state->tile_rows = cpu_tile_rows(&state->view, solution);
    state->tile_columns = cpu_tile_columns(&state->view, solution);
    state->blocking = brim_cpu_blocking(task, cpu_kernel_of(&plan->candidate), &state->view,
                                        state->tile_rows, state->tile_columns);
    plan->state = state;
    return BRIM_OK;
}

static cpu_matrix matrix_at(char *data, cpu_strides strides, int64_t batch, int64_t row,
                            int64_t column) {
    if (!data)
        return (cpu_matrix){0};
    const cpu_matrix whole = {data + batch * strides.batch_bytes, strides.row_bytes,
                              strides.column_bytes};
    return cpu_matrix_at(whole, row, column);
}

/* The same for A, B, C or D, whose data may be an array of pointers. Its batch stride is then 0. */
static cpu_matrix operand_at(const launch *l, char *data, cpu_strides strides, int64_t batch,
                             int64_t row, int64_t column) {
    if (data && gemm_has_pointer_arrays(&l->plan->problem))
        data = ((char *const *)data)[batch];
    return matrix_at(data, strides, batch, row, column);
}

static cpu_tile locate(const launch *l, partition_segment segment) {
    const cpu_view *view = &l->state->view;
    const brim_gemm_solution *solution = &l->plan->candidate.solution;
    const tile_place place = tile_order_locate(l->plan->order, segment.tile);
    const int64_t row = (solution->swapped ? place.column : place.row) * l->state->tile_rows;
    const int64_t column = (solution->swapped ? place.row : place.column) * l->state->tile_columns;
    const bool ends_tile = segment.k_end == l->partition.iterations;
    cpu_tile tile = {.a = operand_at(l, l->a, view->a, place.batch, row, 0),
                     .b = operand_at(l, l->b, view->b, place.batch, 0, column),
                     .conjugate = view->conjugate,
                     .rows = partition_min(l->state->tile_rows, view->rows - row),
                     .columns = partition_min(l->state->tile_columns, view->columns - column),
                     .k_begin = segment.k_begin * solution->tile_k,
                     .k_first = segment.k_first * solution->tile_k,
                     .k_end = ends_tile ? l->k : segment.k_end * solution->tile_k,
                     .output = l->output};
    tile.output.d = operand_at(l, l->d, view->d, place.batch, row, column);
    tile.output.c = operand_at(l, l->c, view->c, place.batch, row, column);
    tile.output.bias = matrix_at(l->bias, view->bias, place.batch, row, column);
    return tile;
}

static tile_counter *counter_at(const launch *l, int64_t index) {
    return (tile_counter *)(l->workspace + l->plan->workspace.counters_offset +
                            index * GEMM_COUNTER_BYTES);
}

/* Computes one part of a shared tile. The last contributor to arrive finishes the tile. */
static void contribute(const launch *l, partition_segment segment, partition_sharers sharers,
                       char *scratch) {
    const gemm_workspace *layout = &l->plan->workspace;
    const cpu_blocking *blocking = &l->state->blocking;
    const cpu_kernel *kernel = blocking->kernel;
    const bool pair = layout->one_slot_for_a_pair;
    tile_counter *counter = counter_at(l, partition_counter(l->partition, segment.tile, sharers));
    char *slots =
        l->workspace + layout->slots_offset +
        partition_first_slot(l->partition, segment.tile, sharers, pair) * layout->slot_bytes;
    char *own = pair ? scratch + blocking->scratch_bytes
                     : slots + (segment.share - sharers.first_share) * layout->slot_bytes;

    cpu_tile tile = locate(l, segment);
    const cpu_output output = tile.output;
    const int64_t bytes = tile.rows * tile.columns * kernel->sum_bytes;
    cpu_matrix sums = {own, tile.columns * kernel->sum_bytes, kernel->sum_bytes};
    tile.output = (cpu_output){.d = sums, .alpha = {1}};
    brim_cpu_multiply_tile(blocking, &tile, scratch);

    /* Arriving publishes this part's own slot, and acquires those that came before. */
    if (atomic_fetch_add(&counter->arrived, 1) < sharers.count - 1) {
        if (pair) {
            memcpy(slots, own, (size_t)bytes);
            atomic_store(&counter->published, 1);
        }
        return;
    }
    if (pair) {
        /* The other has arrived, so it is running, and has only its copy left to do. */
        while (!atomic_load(&counter->published))
            sched_yield();
        kernel->add(own, slots, bytes);
    } else {
        for (int64_t part = 1; part < sharers.count; part++)
            kernel->add(slots, slots + part * layout->slot_bytes, bytes);
        sums.data = slots;
    }
    kernel->store(sums, tile.rows, tile.columns, &output);
}

/* A task is a worker in a static launch, and a unit in the others. */
static void run_task(void *context, int64_t index, void *scratch) {
    const launch *l = context;
    const bool is_worker = l->plan->candidate.solution.launch == BRIM_LAUNCH_STATIC;
    for (int64_t step = 0;; step++) {
        const partition_segment segment = is_worker
                                              ? partition_worker_segment(l->partition, index, step)
                                              : partition_unit_segment(l->partition, index, step);
        if (segment.tile < 0)
            return;
        const partition_sharers sharers = partition_tile_sharers(l->partition, segment.tile);
        if (sharers.count > 1) {
            contribute(l, segment, sharers, scratch);
        } else {
            const cpu_tile tile = locate(l, segment);
            brim_cpu_multiply_tile(&l->state->blocking, &tile, scratch);
        }
    }
}

static brim_status run_with_scalars(const brim_gemm_plan *plan, brim_queue *queue,
                                    const brim_gemm_operands *operands) {
    const gemm_candidate *candidate = &plan->candidate;
    const brim_gemm_solution *solution = &candidate->solution;
    const plan_state *state = plan->state;
    launch l = {.plan = plan,
                .state = state,
                .partition = candidate->partition,
                .c = buffer_address(operands->c),
                .d = buffer_address(operands->d),
                .bias = plan->problem.bias.type != BRIM_TYPE_NONE ? buffer_address(operands->bias)
                                                                  : NULL,
                .workspace = buffer_address(operands->workspace),
                .output = {.alpha = {operands->alpha, operands->alpha_imaginary},
                           .beta = {operands->beta, operands->beta_imaginary},
                           .activation = plan->problem.activation,
                           .narrow = brim_type_bytes(plan->problem.d.type) == 2,
                           .narrow_bias = brim_type_bytes(plan->problem.bias.type) == 2}};
    if (gemm_multiplies(operands)) {
        l.k = plan->problem.k;
        l.a = buffer_address(solution->swapped ? operands->b : operands->a);
        l.b = buffer_address(solution->swapped ? operands->a : operands->b);
    } else {
        l.partition = partition_make(PARTITION_DATA_PARALLEL, l.partition.tiles, 1,
                                     l.partition.workers, 0, 0);
    }

    /* The pool does the claiming, so the other two styles are the same here. */
    cpu_job job = {.task = run_task,
                   .context = &l,
                   .count = solution->launch == BRIM_LAUNCH_STATIC
                                ? partition_groups(l.partition, PARTITION_STATIC)
                                : partition_units(l.partition),
                   .threads = cpu_threads(candidate),
                   .scratch_bytes = state->blocking.scratch_bytes};
    if (partition_shares_a_tile(l.partition)) {
        memset(counter_at(&l, 0), 0, (size_t)partition_counters(l.partition) * GEMM_COUNTER_BYTES);
        if (plan->workspace.one_slot_for_a_pair)
            job.scratch_bytes +=
                state->tile_rows * state->tile_columns * state->blocking.kernel->sum_bytes;
    }
    return brim_cpu_pool_run(queue, &job);
}

static void read_scalar(brim_buffer buffer, brim_type type, double *real, double *imaginary) {
    const void *address = buffer_address(buffer);
    double *const parts[] = {real, imaginary};
    for (int i = 0; address && i <= gemm_is_complex(type); i++)
        *parts[i] = gemm_part_bytes(type) == sizeof(float) ? ((const float *)address)[i]
                                                           : ((const double *)address)[i];
}

/* A run is done when its call returns, so scalars in memory can be read at once. */
brim_status brim_cpu_gemm_run(const brim_gemm_plan *plan, brim_queue *queue,
                              const brim_gemm_operands *operands) {
    if (!gemm_has_device_scalars(operands))
        return run_with_scalars(plan, queue, operands);
    brim_gemm_operands own = *operands;
    const brim_type type = gemm_accumulator(plan->problem.a.type);
    read_scalar(own.alpha_buffer, type, &own.alpha, &own.alpha_imaginary);
    read_scalar(own.beta_buffer, type, &own.beta, &own.beta_imaginary);
    if (!gemm_reads_c(&own))
        own.c = (brim_buffer){0};
    return run_with_scalars(plan, queue, &own);
}
