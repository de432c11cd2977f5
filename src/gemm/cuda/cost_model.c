/*
 * A run is a start, a main loop, stores and a fix-up. The main loop is held to the slowest of
 * several limits: multiplying, one unit's loads, their latency, L2, and memory.
 */
#include "gemm/cuda/cost_model.h"

#include "gemm/cuda/correction.h"
#include "partition/slots.h"

#include <math.h>

/* From the makers' peak rates for a unit; only the H100 was measured. */
card_pace brim_cuda_card_pace(const gemm_task *task) {
    static const float a100[INPUT_KINDS] = {1.6F, 1.6F, 1.6F, 2.5F, 1.4F};
    static const float graphics_card[INPUT_KINDS] = {2.5F, 2.5F, 2.5F, 1, 32};
    const int32_t family = cuda_task_of(task)->rows->family;
    if (FAMILY_IS_HOPPER(family))
        return (card_pace){1, 1};
    const int32_t capability = brim_cuda_compute_capability(task->device);
    const float fewer_units = 132 / (float)task->device->info.compute_units;
    if (capability == 80)
        return (card_pace){a100[FAMILY_INPUT(family)], 1.35F * fewer_units};
    if (capability == 90 || capability == 100)
        return (card_pace){1, (capability == 90 ? 1 : 0.5F) * fewer_units};
    return (card_pace){graphics_card[FAMILY_INPUT(family)], 3 * fewer_units};
}

static float fourth_power(float x) {
    return x * x * (x * x);
}

static float doublings(int32_t count) {
    return (float)(31 - __builtin_clz((unsigned)(2 * count - 1)));
}

static longest_path find_path(const gemm_candidate *candidate, int64_t places) {
    const partition p = candidate->partition;
    const int64_t waves = partition_divide_up(p.whole_tiles, places);
    longest_path path = {(float)(waves * p.iterations), (float)waves, 1};
    if (p.shares == 0)
        return path;
    /* Places that have no tile in the last wave take shares in the meantime. */
    int64_t absorbed = p.splits > 0 ? waves * places - p.whole_tiles : 0;
    if (candidate->solution.launch != BRIM_LAUNCH_STATIC)
        absorbed *= p.splits;
    if (absorbed > p.shares) {
        path.exposed_fixup = (float)p.shares / (float)absorbed;
        return path;
    }
    const float rounds = (float)partition_divide_up(p.shares - absorbed, places);
    const float length = (float)(p.share_iterations + (p.longer_shares > 0));
    path.iterations += rounds * length;
    path.segments += rounds * (p.splits > 0 ? 1 : 1 + length / (float)p.iterations);
    return path;
}

static void describe_memory(run_shape *run) {
    const cuda_task *own = cuda_task_of(run->task);
    const gemm_candidate *candidate = run->candidate;
    const brim_gemm_solution *solution = &candidate->solution;
    run->half = takes_half_a_unit(own, candidate);
    run->stages = stages_in_run(own, candidate);
    run->lean_staging =
        !has_staging_over_stages(candidate) && staging_bytes(own, candidate) < STAGING_BYTES;
    for (int32_t side = 0; side < 2; side++) {
        const matrix_lines *view = lines_on_side(own, solution, side);
        const int32_t extent = side ? run->row->kernel.tile_n : run->row->kernel.tile_m;
        run->across[side] = is_mn_major(own, solution, side);
        run->load_alignment[side] =
            alignment_class(view, view->line_stride | (run->across[side] ? extent : 0));
    }
    const int32_t length = own->output.are_columns ? solution->tile_m : solution->tile_n;
    run->store_alignment = alignment_class(&own->output, own->output.line_stride | length);
}

/* It fills the caller's struct, as returning a copy showed in the planner's profile. */
static void shape_run(const cuda_costs *costs, const gemm_task *task,
                      const gemm_candidate *candidate, run_shape *run) {
    const brim_gemm_problem *problem = task->problem;
    const brim_gemm_solution *solution = &candidate->solution;
    run->costs = costs;
    run->task = task;
    run->candidate = candidate;
    run->row = row_of(candidate);
    run->pace = brim_cuda_card_pace(task);
    run->loop = main_loop_of(task);
    describe_memory(run);
    run->groups = solution->cluster_m * solution->cluster_n;
    run->cluster = run->groups * (solution->fixup == BRIM_FIXUP_CLUSTER ? solution->splits : 1);
    const int64_t workers = partition_min(
        partition_groups(candidate->partition, (int)solution->launch), candidate->resident);
    const bool doubles_up = run->half && task->compute_units == task->device->info.compute_units;
    run->whole_units = doubles_up ? (candidate->resident + 1) / 2 : candidate->resident;
    run->running = (float)(workers * run->groups);
    run->area = (float)(solution->tile_m * solution->tile_n);
    run->sum_words = run->area * (float)FAMILY_SUM_BYTES(run->row->family) / 4;
    run->filled = (float)problem->m * (float)problem->n /
                  (run->area * (float)run->groups * (float)candidate->tile_rows *
                   (float)candidate->tile_columns);
    run->even = run->filled /
                (least(1, (float)problem->m / (float)(solution->tile_m * solution->cluster_m)) *
                 least(1, (float)problem->n / (float)(solution->tile_n * solution->cluster_n)));
    run->worker = find_path(candidate, workers);
    run->unit = workers > run->whole_units ? find_path(candidate, run->whole_units) : run->worker;
}

/* A cluster lies in one of the chip's seven or eight regions, whose units share a way to L2. */
static float groups_in_a_region(const run_shape *run) {
    const float running = least(run->running, (float)(run->whole_units * run->groups));
    return most((float)run->cluster, running / 7.5F);
}

static float start_ns(const run_shape *run) {
    const cuda_costs *c = run->costs;
    const gemm_candidate *candidate = run->candidate;
    /* The share of the places for clusters of this size that a run takes. */
    const float taken = run->running / (float)(candidate->resident * run->groups);
    const float late = most(0, least(1, (taken - c->late_from) * c->late_slope));
    float ns = c->start * c->start_factor[run->loop] + late * c->late_start +
               (run->half && run->cluster == 1 ? c->loose_start : 0) +
               (run->half ? 0 : c->whole_start) + c->cluster_start * doublings(run->cluster) +
               c->first_stage * (float)stage_bytes(cuda_task_of(run->task), candidate);
    if (candidate->partition.shares > 0 && candidate->partition.splits == 0)
        ns += c->even_start;
    if (candidate->solution.launch == BRIM_LAUNCH_DYNAMIC)
        ns += c->claim + c->later_claim * run->worker.segments;
    if (candidate->solution.launch == BRIM_LAUNCH_NON_PERSISTENT)
        ns += c->later_group * (run->worker.segments - 1);
    return ns;
}

/* Whether some units run two groups at once. */
static bool is_doubled_up(const run_shape *run) {
    return run->running > (float)(run->whole_units * run->groups);
}

static float multiply_ns(const run_shape *run) {
    const bool alone = run->row->consumers == 1 && !is_doubled_up(run);
    return run->pace.multiply * run->costs->cycle * (alone ? 1 + run->costs->alone[run->loop] : 1) *
           multiply_cycles(run->costs, run->loop, run->row, run->across[0], run->across[1]);
}

/* What loading costs: for a unit and for a group in one iteration, and for the device in all. */
typedef struct load_costs {
    float request_ns;
    float receive_ns;
    float region_ns;
    float hot_ns;
    float boxes;
    float thread_lines;
    float cache_ns;
    float cache_lines;
    float memory_ns;
    float input_bytes;
    float followed_bytes; /* that other workers ask for while they are still on their way */
} load_costs;

static void add_operand(const run_shape *run, int32_t side, load_costs *loads) {
    const cuda_costs *c = run->costs;
    const cuda_task *own = cuda_task_of(run->task);
    const brim_gemm_problem *problem = run->task->problem;
    const gemm_candidate *candidate = run->candidate;
    const brim_gemm_solution *solution = &candidate->solution;
    const int32_t input = input_on_side(solution, side);
    const matrix_lines *view = lines_on_side(own, solution, side);
    const bool across = run->across[side];
    const int32_t extent = input ? solution->tile_n : solution->tile_m;
    const int32_t alignment = run->load_alignment[side];
    const int32_t block = across ? solution->tile_k : 1;
    const float lines = (float)((extent + block - 1) & -block);
    const float sharers = (float)(input ? solution->cluster_m : solution->cluster_n);
    const float size = (float)(input ? problem->n : problem->m);
    const float readers = (float)(input ? candidate->tile_rows : candidate->tile_columns);

    const float counted =
        least(lines, (float)(((input ? problem->n : problem->m) + block - 1) & -(int64_t)block));
    if (view->fits_tma) {
        const float requested = across ? counted / sharers : least(counted, lines / sharers);
        loads->request_ns += requested * (c->request_line[alignment] + c->request_miss / readers);
        loads->region_ns +=
            requested * c->cache_line[alignment] * (c->region + c->region_miss / readers);
        loads->hot_ns += c->hot_line * least(readers, run->running / (float)run->groups) /
                         (c->hot_spread + counted);
        loads->receive_ns += counted * c->receive_line[alignment];
        loads->boxes = most(loads->boxes, across ? counted / (float)block : 1);
    } else {
        loads->thread_lines += counted;
    }
    const float all_lines =
        size * (float)candidate->partition.iterations * (float)problem->batch_count;
    const float sent = all_lines * readers * (size > lines ? lines / (float)extent : 1);
    loads->cache_lines += sent;
    loads->cache_ns += sent * c->cache_line[alignment] * (1 + c->unshared_line / readers);
    const float bytes = (float)view->element_bytes * size * (float)problem->k *
                        (view->batch_stride ? (float)problem->batch_count : 1);
    /* Workers side by side drift apart, and each fetches the lines of memory at their border. */
    const float width = (float)(extent * (input ? solution->cluster_n : solution->cluster_m));
    const float drift = across && alignment > 0 && size > width
                            ? 2 * c->drift / (width * (float)view->element_bytes)
                            : 0;
    loads->input_bytes += bytes;
    loads->followed_bytes += bytes * (1 - 1 / readers);
    loads->memory_ns += bytes * c->read_byte[alignment_class(view, view->line_stride)] *
                        (across ? c->read_across : 1) *
                        (is_packed(solution, input) ? c->packed_read : 1) *
                        (1 + drift + c->crossing * (1 - 1 / readers));
}

/* Beyond reading each input once: what later waves, and workers out of step, miss in L2. */
static float missed_bytes(const run_shape *run, const load_costs *loads) {
    const cuda_costs *c = run->costs;
    const partition p = run->candidate->partition;
    const float waves = (float)p.tiles * (float)run->groups / run->running;
    const float square_waves =
        waves * 2 * LINE_BYTES * sqrtf(run->running * run->area) * (float)p.iterations;
    const float kept_bytes = 0.6F * (float)run->task->device->info.l2_cache_bytes;
    float bytes = waves > 1 && loads->input_bytes > kept_bytes
                      ? c->reread * most(0, square_waves - loads->input_bytes) *
                            (1 - kept_bytes / loads->input_bytes)
                      : 0;
    if (p.shares > 0 && p.splits == 0) {
        const float shared = (float)(p.tiles - p.whole_tiles) / (float)p.tiles;
        bytes += (partition_shares_in_pairs(p) ? c->paired_skew : c->skew) * shared *
                 most(0, loads->cache_lines * LINE_BYTES - loads->input_bytes) *
                 least(1, loads->input_bytes / c->skew_bytes);
    }
    return bytes;
}

static float main_loop_ns(const run_shape *run, loop_limits *limits) {
    const cuda_costs *c = run->costs;
    const brim_gemm_problem *problem = run->task->problem;
    load_costs loads = {0};
    add_operand(run, 0, &loads);
    add_operand(run, 1, &loads);

    const float on_unit = run->unit.iterations;
    const float crowded = run->half ? 1 + c->crowding * units_in_use(run) : 1;
    const float multiply = on_unit * crowded * multiply_ns(run) *
                           (1 + c->throttle[run->loop] * units_in_use(run) * run->filled);
    const float threads =
        loads.thread_lines > 0
            ? c->thread_iteration[run->loop] + c->thread_line[run->loop] * loads.thread_lines
            : 0;
    const float unit_loads =
        on_unit * most(c->load_factor[run->loop] * most(loads.request_ns, loads.receive_ns),
                       most(threads, loads.region_ns * groups_in_a_region(run)));

    const float stages = (float)run->stages;
    const float step =
        c->least_iteration + c->box * loads.boxes + c->lockstep * doublings(run->groups);
    const float latency =
        c->latency_factor[run->loop] *
        most(run->worker.iterations * step,
             (run->worker.iterations - stages) * c->latency / most(0.5F, stages - c->release_lag));

    const float output_bytes = (float)problem->m * (float)problem->n * (float)problem->batch_count *
                               (float)cuda_task_of(run->task)->output.element_bytes;
    const float idle = 1 - units_in_use(run);
    const float outside = 1 - run->even;
    const float memory =
        run->pace.memory *
        (loads.memory_ns * (1 + c->idle_units * idle * idle + c->ragged * outside) +
         missed_bytes(run, &loads) * c->read_byte[0] +
         output_bytes * c->write_byte * (1 - 1 / run->worker.segments));
    const float cache = run->pace.memory * loads.cache_ns;
    *limits = (loop_limits){multiply, unit_loads, latency, memory, cache};

    const float slowest = most(most(most(multiply, unit_loads), most(latency, memory)), cache);
    const float scale = 1 / slowest;
    const float others = fourth_power(multiply * scale) + fourth_power(unit_loads * scale) +
                         fourth_power(latency * scale) + fourth_power(memory * scale) +
                         fourth_power(cache * scale) - 1;
    const float drag =
        run->half
            ? 1 + units_in_use(run) * (c->half_drag + c->cluster_drag * doublings(run->cluster))
            : 1;
    return drag * slowest * sqrtf(sqrtf(1 + c->overlap * others)) + on_unit * loads.hot_ns +
           least(multiply, c->cache_power * cache + c->memory_power * memory) * multiply * scale +
           c->follow_byte * loads.followed_bytes * memory * scale +
           c->exchange[run->loop] * run->area * run->unit.segments;
}

/* The share of a pause between segments that the tensor cores sit out. */
static float exposure(const run_shape *run) {
    const bool hidden = SHAPE_HAS(run->row->flavor, pingpong) || is_doubled_up(run);
    return hidden ? run->costs->hidden_store : run->costs->later_store;
}

static float store_ns(const run_shape *run) {
    const cuda_costs *c = run->costs;
    const brim_gemm_solution *solution = &run->candidate->solution;
    const matrix_lines *output = &cuda_task_of(run->task)->output;
    const gemm_kernel *kernel = &run->row->kernel;

    const float element = store_element_ns(c, run->task, run->store_alignment);
    const int32_t boxes = kernel->tile_m / 64 * ((kernel->tile_n + 63) / 64);
    float ns = c->store +
               c->store_box * (float)boxes /
                   (float)SHAPE_TILE_CONSUMERS(kernel->tile_m, run->row->flavor) +
               run->area * element * (stores_by_rows(run) ? c->store_by_rows : 1);
    if (run->lean_staging)
        ns *= c->lean_store;
    ns *= c->store_factor[run->loop];
    /* Another consumer hides little of an activation, which takes all of a unit's arithmetic. */
    const float activation = run->area * activation_element_ns(c, run->task->problem->activation);
    const float earlier = (ns * exposure(run) + activation) * (run->unit.segments - 1);
    if (solution->fixup == BRIM_FIXUP_CLUSTER || solution->fixup == BRIM_FIXUP_SECOND_KERNEL)
        return earlier;
    const float last_wave =
        least(run->running, (float)run->candidate->partition.tiles * (float)run->groups);
    return earlier + activation + ns +
           run->pace.memory * c->store_all * last_wave * run->area * run->filled *
               (float)output->element_bytes / 2;
}

static float fixup_ns(const run_shape *run) {
    const cuda_costs *c = run->costs;
    const partition p = run->candidate->partition;
    const brim_fixup fixup = run->candidate->solution.fixup;
    if (fixup == BRIM_FIXUP_NONE)
        return 0;
    const bool even = p.splits == 0;
    const float parts = tile_parts(p);
    if (fixup == BRIM_FIXUP_CLUSTER) {
        const float own = (float)cells_per_owner(run->candidate) * 512 * run->sum_words / run->area;
        return run->unit.segments * (c->cluster + c->cluster_part * parts +
                                     own * ((parts - 1) * c->cluster_send + c->cluster_finish));
    }
    const float tile_sums = run->sum_words * run->filled * (float)run->groups;
    const float shared_tiles = (float)(p.tiles - p.whole_tiles);
    if (fixup == BRIM_FIXUP_SECOND_KERNEL)
        return c->reduce + c->reduce_write * run->sum_words + c->reduce_part * parts +
               tile_sums * (c->reduce_all * ((float)p.shares + (even ? shared_tiles : 0)) +
                            c->reduce_store * shared_tiles);
    /* A last arriver that is not among the first two stores its own part, and reads it back. */
    const float reads = parts > 2 ? parts - 2 / parts : 1;
    const float writing =
        (c->arrive + c->arrive_write * run->sum_words) * (even ? c->even_arrive : 1);
    const float reading =
        reads * (c->arrive_part + c->arrive_read * run->sum_words) * (even ? c->even_parts : 1);
    const float moved = tile_sums * ((float)p.shares - (even ? 0 : shared_tiles));
    return (writing + reading + c->arrive_all * moved) * run->worker.exposed_fixup;
}

static float pack_ns(const run_shape *run) {
    const brim_gemm_problem *problem = run->task->problem;
    const brim_gemm_solution *solution = &run->candidate->solution;
    int64_t lines = 0;
    for (int32_t input = 0; input < 2; input++) {
        if (is_packed(solution, input) && !packs_as_maps(cuda_task_of(run->task), input))
            lines += input ? problem->n : problem->m;
    }
    const float bytes = (float)FAMILY_ELEMENT_BYTES(run->row->family) * (float)lines *
                        (float)problem->k * (float)problem->batch_count;
    const cuda_costs *c = run->costs;
    return solution->pack_a || solution->pack_b
               ? c->pack + run->pace.memory * c->pack_byte * bytes +
                     (run->half ? c->pack_crowding : 0)
               : 0;
}

static run_times time_run(const run_shape *run) {
    run_times ns = {.pack = pack_ns(run),
                    .start = start_ns(run),
                    .store = store_ns(run),
                    .fixup = run->costs->fixup_factor[run->loop] * fixup_ns(run)};
    ns.total = ns.pack + ns.start + main_loop_ns(run, &ns.limits) + ns.store + ns.fixup;
    return ns;
}

/* How many times as long the run takes with places for only `left` workers. */
static float slowdown(const run_shape *run, int64_t left) {
    const gemm_candidate *candidate = run->candidate;
    const int64_t grid = partition_groups(candidate->partition, (int)candidate->solution.launch);
    if (grid <= left || left < 1)
        return 1;
    if (candidate->solution.launch == BRIM_LAUNCH_STATIC)
        return 2;
    return find_path(candidate, left).iterations / run->unit.iterations;
}

/*
 * Other work mostly takes whole clusters' places, or units that clusters cannot use. With bad luck,
 * each unit that it holds breaks up a pair.
 */
static float busy_factor(const run_shape *run, float weight) {
    const int64_t units = run->task->compute_units;
    const int64_t held = gemm_held_workers(units);
    const int64_t lucky = partition_min(run->whole_units, (units - held) / run->groups);
    const int64_t broken = run->groups <= 2 ? held : held / 2;
    const int64_t unlucky = run->whole_units - broken;
    return (2 * busy_allowance(weight, slowdown(run, lucky)) +
            busy_allowance(weight, slowdown(run, unlucky))) /
           3;
}

double brim_cuda_plain_seconds(const cuda_costs *costs, const gemm_task *task,
                               const gemm_candidate *candidate, float *features) {
    run_shape run;
    shape_run(costs, task, candidate, &run);
    const run_times times = time_run(&run);
    if (features)
        brim_cuda_describe_run(&run, &times, features);
    return 1e-9 * times.total;
}

/*
 * Timed alone, many rows tie on streamed weights. In a model, each further row that a layer uses
 * has its code fetched again, for a microsecond or two. So ties go to one row for each token count.
 */
static float unshared_code_ns(const run_shape *run) {
    const brim_gemm_problem *problem = run->task->problem;
    const int64_t tokens = partition_min(problem->m, problem->n);
    if (run->row->family != FAMILY_sm90 || tokens > 64 ||
        streamed_bytes(problem, problem->n > problem->m) == 0)
        return 0;
    const int32_t shared_width = tokens <= 8 ? 8 : tokens <= 16 ? 16 : 32;
    return run->row->kernel.tile_m == 64 && run->row->kernel.tile_n == shared_width ? 0 : 500;
}

double brim_cuda_predict(const gemm_task *task, const gemm_candidate *candidate) {
    if (candidate->partition.tiles == 0)
        return 0;
    run_shape run;
    shape_run(&h100_costs, task, candidate, &run);
    const run_times times = time_run(&run);
    const float ns = times.total * brim_cuda_correction(&run, &times) + unshared_code_ns(&run);
    const float weight = busy_weight(task) * busy_share(ns);
    return 1e-9 * ns * (weight > 0 ? busy_factor(&run, weight) : 1);
}
