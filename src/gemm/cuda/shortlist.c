/*
 * First each row and orientation is estimated with a typical cluster, then the best of those with
 * every cluster. The estimate takes the cost model's largest terms, for the likeliest schedules.
 */
#include "gemm/cuda/shortlist.h"

#include "gemm/cuda/cost_model.h"
#include "gemm/cuda/tilings.h"

#include <math.h>

enum {
    BEST_TILES = 9,
    BEST_TILINGS = 14,
    /* Tiles are estimated better than clusters, so no one tile may fill the list. */
    BEST_CLUSTERS = 3,
};

/* What the problem costs with some inputs packed. Arrays are by input. */
typedef struct outline {
    float sizes[2];
    float request_ns[2]; /* for a line */
    float receive_ns[2];
    float thread_ns[2];
    float cache_ns[2]; /* for all the lines, once */
    float memory_ns;
    float fixed_ns;
    float store_ns; /* for an element */
    float batches;
    float iterations;
    float most_parts;
    float chunks;      /* the parts that batch invariance asks for, or 0 */
    float spare_bytes; /* of the workspace; negative if the packed inputs do not fit */
    bool across[2];
} outline;

typedef struct sketch {
    float ns;
    uint8_t row;
    uint8_t swapped;
    uint8_t packing;
    uint8_t half;
    uint8_t sharers[2]; /* cluster_m and cluster_n */
} sketch;

/* The `capacity` fastest, in order. */
typedef struct sketch_list {
    sketch *entries;
    int32_t capacity;
    int32_t count;
} sketch_list;

static void keep(sketch_list *list, sketch entry) {
    if (!(entry.ns < (list->count < list->capacity ? INFINITY : list->entries[list->count - 1].ns)))
        return;
    int32_t place = list->count < list->capacity ? list->count++ : list->count - 1;
    for (; place > 0 && entry.ns < list->entries[place - 1].ns; place--)
        list->entries[place] = list->entries[place - 1];
    list->entries[place] = entry;
}

static outline outline_task(const gemm_task *task, const brim_gemm_preference *preference,
                            int32_t packing) {
    const cuda_costs *c = &brim_hopper_costs;
    const cuda_task *own = cuda_task_of(task);
    const brim_gemm_problem *problem = task->problem;
    const int32_t path = store_path(task);
    outline o = {.sizes = {(float)problem->m, (float)problem->n},
                 .fixed_ns = packing ? c->pack : 0,
                 .store_ns =
                     path == STORE_BOXES_BY_TMA ? c->store_element[0] : c->thread_store_element,
                 .batches = (float)problem->batch_count,
                 .iterations = (float)partition_divide_up(problem->k, TILE_K),
                 .chunks = problem->invariant_axis ? (float)own->chunks : 0,
                 .spare_bytes = (float)preference->workspace_limit_bytes};
    o.most_parts = preference->schedule == BRIM_SCHEDULE_DATA_PARALLEL ? 1 : o.iterations / 2;
    for (int32_t input = 0; input < 2; input++) {
        const bool packed = packing >> input & 1;
        const matrix_lines *view = &own->inputs[input][packed];
        const int32_t alignment = alignment_class(view->line_stride);
        const float lines = o.sizes[input] * o.iterations * o.batches;
        o.across[input] = view->are_columns == (input == 0);
        o.request_ns[input] = view->fits_tma ? c->request_line[alignment] : 0;
        o.receive_ns[input] = view->fits_tma ? c->receive_line[alignment] : 0;
        o.thread_ns[input] = view->fits_tma ? 0 : c->thread_line;
        o.cache_ns[input] = lines * c->cache_line[alignment];
        o.memory_ns += lines * LINE_BYTES * c->read_byte[alignment];
        o.fixed_ns += packed ? lines * LINE_BYTES * c->pack_byte : 0;
        o.spare_bytes -= packed ? lines * LINE_BYTES : 0;
    }
    return o;
}

/* These two spare the calls that ceilf and floorf are on plain x86-64. */
static float round_down(float x) {
    return (float)(int64_t)x;
}

static float round_up(float x) {
    const float down = round_down(x);
    return down + (float)(down < x);
}

/* The larger, and a little more if the other is near. */
static float overlapped(float a, float b) {
    return most(most(a, b), 0.56F * (a + b));
}

/* What the schedules of one tiling have in common. */
typedef struct tiling_costs {
    float tiles;
    float area;
    float groups; /* in a worker */
    float iteration_ns;
    float device_ns; /* the limit that L2 and memory set */
    float store_ns;
    const int16_t *places; /* for clusters of each size */
} tiling_costs;

static float in_cluster_ns(const outline *o, const tiling_costs *t, float parts, float waves) {
    const cuda_costs *c = &brim_hopper_costs;
    const float share = 1 / parts;
    return overlapped(waves * o->iterations * share * t->iteration_ns, t->device_ns) +
           waves * (c->cluster +
                    t->area * (c->cluster_send + share * (c->cluster_finish - c->cluster_send)));
}

static float in_workspace_ns(const outline *o, const tiling_costs *t, float parts, float waves) {
    const cuda_costs *c = &brim_hopper_costs;
    const float sums = t->tiles * t->groups * parts * t->area;
    return 2 * sums > o->spare_bytes
               ? INFINITY
               : overlapped(waves * o->iterations / parts * t->iteration_ns, t->device_ns) +
                     c->reduce + waves * c->reduce_write * t->area + c->reduce_all * sums;
}

static float best_schedule_ns(const outline *o, const tiling_costs *t, bool chunked) {
    const cuda_costs *c = &brim_hopper_costs;
    const int32_t groups = (int32_t)t->groups;
    const float places = t->places[groups];
    const float load = t->tiles / places;
    const float waves = round_up(load);
    float ns =
        overlapped(waves * o->iterations * t->iteration_ns, t->device_ns) + waves * t->store_ns;
    if (o->chunks > 1) {
        const float rounds = round_up(load * o->chunks);
        ns = least(chunked ? ns : INFINITY, in_workspace_ns(o, t, o->chunks, rounds));
        const int32_t size = groups * (int32_t)o->chunks;
        return size > MAX_CLUSTER_GROUPS || t->places[size] == 0
                   ? ns
                   : least(ns, in_cluster_ns(o, t, o->chunks,
                                             round_up(t->tiles / (float)t->places[size])));
    }
    if (o->chunks > 0 || o->most_parts < 2)
        return ns;
    if (load > 0.5F)
        return o->spare_bytes < 4 * t->area
                   ? ns
                   : least(ns, overlapped(load * o->iterations * t->iteration_ns, t->device_ns) +
                                   waves * t->store_ns + 2 * c->arrive +
                                   (c->arrive_read + 128 * c->arrive_all) * t->area);
    const float parts = round_down(least(1 / load, o->most_parts));
    int32_t near = (int32_t)least(parts, (float)(MAX_CLUSTER_GROUPS / groups));
    while (near > 2 && (float)t->places[near * groups] < t->tiles)
        near -= near > 8 ? near - 8 : 1;
    if ((float)t->places[near * groups] >= t->tiles)
        ns = least(ns, in_cluster_ns(o, t, (float)near, 1));
    return least(ns, in_workspace_ns(o, t, parts, 1));
}

/* `sharers` may be 0, for a guess at what a cluster will gain that ignores what it wastes. */
static float estimate(const outline *o, const sketch *s, const int16_t *places) {
    const cuda_costs *c = &brim_hopper_costs;
    const cuda_row *row = &brim_cuda_rows[s->row];
    const float height = (float)row->kernel.tile_m;
    const float width = (float)row->kernel.tile_n;
    const float extents[2] = {s->swapped ? width : height, s->swapped ? height : width};
    const bool guess = s->sharers[0] == 0;
    float counts[2];
    float shares[2];
    for (int32_t axis = 0; axis < 2; axis++) {
        const float sharers = guess ? 1 : (float)s->sharers[axis];
        counts[axis] = round_up(o->sizes[axis] / (extents[axis] * sharers));
        shares[axis] = guess && counts[axis] > 1 ? 0.5F : 1 / sharers;
    }
    float request = 0;
    float receive = 0;
    float threads = 0;
    float cache = 0;
    for (int32_t input = 0; input < 2; input++) {
        const float lines = least(extents[input], o->sizes[input]);
        request += lines * shares[1 - input] * o->request_ns[input];
        receive += lines * o->receive_ns[input];
        threads += lines * o->thread_ns[input];
        cache += o->cache_ns[input] *
                 (counts[1 - input] * (guess ? shares[1 - input] : 1) + c->unshared_line);
    }
    const float multiply = c->cycle * (1 + c->throttle) * height / 64 *
                           (most(2 * width, c->operand_cycles * (64 + width)) + c->block_cycles);
    const float stage_lines = height + (o->across[!s->swapped] ? 64 * round_up(width / 64) : width);
    const float latency =
        c->latency * stage_lines / ((s->half ? 896.0F : 1808.0F) - 1.3F * stage_lines);
    const float loads = threads > 0
                            ? c->thread_iteration + threads
                            : most(most(request, receive), most(latency, c->least_iteration));
    const tiling_costs t = {counts[0] * counts[1] * o->batches,
                            height * width,
                            guess ? 1 : (float)(s->sharers[0] * s->sharers[1]),
                            overlapped(multiply, loads),
                            overlapped(cache, o->memory_ns),
                            c->store + height * width * o->store_ns + c->store_box * width / 64,
                            places};
    return o->fixed_ns + c->first_stage * LINE_BYTES * stage_lines +
           (s->half ? 0 : c->whole_start + c->late_start / 2) +
           best_schedule_ns(o, &t, SHAPE_HAS(row->flavor, chunked));
}

static void list_tiles(const gemm_task *task, const outline outlines[4], const int16_t *places,
                       sketch_list *tiles) {
    for (int32_t index = 0; index < CATALOGUE_ROWS; index++) {
        const cuda_row *row = &brim_cuda_rows[index];
        int32_t packings[3];
        const int32_t ways = is_worth_offering(cuda_task_of(task), row)
                                 ? brim_cuda_packings(task, row, packings)
                                 : 0;
        for (int32_t way = 0; way < 2 * ways; way++) {
            sketch s = {0,
                        (uint8_t)index,
                        way % 2,
                        (uint8_t)packings[way / 2],
                        SHAPE_HAS(row->flavor, solo),
                        {0, 0}};
            if (outlines[s.packing].spare_bytes < 0)
                continue;
            s.ns = estimate(&outlines[s.packing], &s, places) -
                   (row->groups_per_unit > 1 && !s.half
                        ? brim_hopper_costs.whole_start + brim_hopper_costs.late_start / 2
                        : 0);
            keep(tiles, s);
        }
    }
}

static void list_clusters(const outline *o, sketch s, const int16_t *places, sketch_list *tilings) {
    const cuda_row *row = &brim_cuda_rows[s.row];
    const gemm_kernel *kernel = &row->kernel;
    const int32_t most_m = most_sharers(
        row, (int64_t)round_up(o->sizes[0] / (float)(s.swapped ? kernel->tile_n : kernel->tile_m)));
    const int32_t most_n = most_sharers(
        row, (int64_t)round_up(o->sizes[1] / (float)(s.swapped ? kernel->tile_m : kernel->tile_n)));
    sketch best[BEST_CLUSTERS];
    sketch_list clusters = {best, BEST_CLUSTERS, 0};
    for (int32_t m = 1; m <= most_m; m *= 2) {
        for (int32_t n = 1; n <= most_n && m * n <= PORTABLE_CLUSTER_GROUPS && places[m * n] > 0;
             n *= 2) {
            s.sharers[0] = (uint8_t)m;
            s.sharers[1] = (uint8_t)n;
            s.ns = estimate(o, &s, places) + brim_hopper_costs.cluster_start * (float)((m + n) / 2);
            keep(&clusters, s);
        }
    }
    for (int32_t i = 0; i < clusters.count; i++)
        keep(tilings, best[i]);
}

static void offer(const gemm_task *task, gemm_search *search, sketch s) {
    const cuda_row *row = &brim_cuda_rows[s.row];
    for (int32_t half = s.half; half < row->groups_per_unit; half++) {
        gemm_candidate tiling = brim_cuda_tiling(task, row, s.swapped, s.packing, half);
        tiling.solution.cluster_m = s.sharers[0];
        tiling.solution.cluster_n = s.sharers[1];
        brim_gemm_search_offer(search, &tiling);
    }
}

void brim_cuda_shortlist_tilings(const gemm_task *task, gemm_search *search) {
    const brim_gemm_problem *problem = task->problem;
    if (problem->m == 0 || problem->n == 0 || problem->k == 0 || problem->batch_count == 0)
        return;
    outline outlines[4];
    for (int32_t packing = 0; packing < 4; packing++)
        outlines[packing] = outline_task(task, brim_gemm_search_preference(search), packing);
    int16_t places[MAX_CLUSTER_GROUPS + 1] = {0};
    for (int32_t size = 1; size <= MAX_CLUSTER_GROUPS; size++)
        places[size] = (int16_t)clusters_that_fit(task, brim_cuda_rows, false, size);

    sketch best_tiles[BEST_TILES];
    sketch best_tilings[BEST_TILINGS];
    sketch_list tiles = {best_tiles, BEST_TILES, 0};
    sketch_list tilings = {best_tilings, BEST_TILINGS, 0};
    list_tiles(task, outlines, places, &tiles);
    for (int32_t i = 0; i < tiles.count; i++)
        list_clusters(&outlines[best_tiles[i].packing], best_tiles[i], places, &tilings);
    for (int32_t i = 0; i < tilings.count; i++)
        offer(task, search, best_tilings[i]);
}
