#include "gemm/cuda/tilings.h"

#include "gemm/cuda/cost_model.h"
#include "gemm/cuda/geometry.h"

static void offer_clusters(const gemm_task *task, gemm_search *search, gemm_candidate *tiling) {
    const brim_gemm_preference *preference = brim_gemm_search_preference(search);
    brim_gemm_solution *solution = &tiling->solution;
    const bool may_share = !SHAPE_HAS(row_of(tiling)->flavor, unaligned);
    const int64_t rows = may_share ? partition_divide_up(task->problem->m, solution->tile_m) : 1;
    const int64_t columns = may_share ? partition_divide_up(task->problem->n, solution->tile_n) : 1;
    const int32_t most_m = preference->cluster_m || rows < 2 ? 1 : rows < 3 ? 2 : 4;
    const int32_t most_n = preference->cluster_n || columns < 2 ? 1 : columns < 3 ? 2 : 4;
    for (int32_t m = 1; m <= most_m; m *= 2) {
        for (int32_t n = 1; n <= most_n && m * n <= 8; n *= 2) {
            solution->cluster_m = preference->cluster_m ? preference->cluster_m : m;
            solution->cluster_n = preference->cluster_n ? preference->cluster_n : n;
            brim_gemm_search_offer(search, tiling);
        }
    }
}

/* Stages fill all of a unit's shared memory, or half where two groups can share the unit. */
static void offer_stages(const gemm_task *task, gemm_search *search, gemm_candidate *tiling) {
    const cuda_task *own = cuda_task_of(task);
    const cuda_row *row = row_of(tiling);

    for (int32_t half = SHAPE_HAS(row->flavor, solo); half < row->groups_per_unit; half++) {
        const int32_t room = own->catalogue->shared_bytes[half] - overhead_bytes(row);
        tiling->solution.stages =
            (int32_t)partition_min(room / stage_bytes(own, tiling), MAX_STAGES);
        offer_clusters(task, search, tiling);
    }
}

/* An aligned kernel needs every input that is off the grid packed. An unaligned one may have one.
 */
static void offer_packings(const gemm_task *task, gemm_search *search, gemm_candidate *tiling) {
    const cuda_task *own = cuda_task_of(task);
    const bool a_is_off = !own->inputs[0][0].fits_tma && task->problem->k > 0;
    const bool b_is_off = !own->inputs[1][0].fits_tma && task->problem->k > 0;
    const bool unaligned = SHAPE_HAS(row_of(tiling)->flavor, unaligned);
    for (int32_t packed = 0; packed < (unaligned && a_is_off && b_is_off ? 3 : 1); packed++) {
        tiling->solution.pack_a = unaligned ? packed == 1 : a_is_off;
        tiling->solution.pack_b = unaligned ? packed == 2 : b_is_off;
        offer_stages(task, search, tiling);
    }
}

/* The special flavors are slower, so they are offered only where needed or asked for. */
static bool is_worth_offering(const cuda_task *own, const cuda_row *row) {
    const bool aligned = own->inputs[0][0].fits_tma && own->inputs[1][0].fits_tma;
    return !(SHAPE_HAS(row->flavor, unaligned) && aligned) &&
           !(SHAPE_HAS(row->flavor, chunked) && own->chunks == 1);
}

void brim_cuda_propose_tilings(const gemm_task *task, gemm_search *search) {
    const bool forced = brim_gemm_search_preference(search)->kernel != NULL;
    for (int32_t index = 0; index < CATALOGUE_ROWS; index++) {
        const cuda_row *row = &brim_cuda_rows[index];
        if (!forced && !is_worth_offering(cuda_task_of(task), row))
            continue;
        for (int32_t swapped = 0; swapped < 2; swapped++) {
            gemm_candidate tiling = {
                .kernel = &row->kernel,
                .solution = {.tile_m = swapped ? row->kernel.tile_n : row->kernel.tile_m,
                             .tile_n = swapped ? row->kernel.tile_m : row->kernel.tile_n,
                             .tile_k = TILE_K,
                             .swapped = swapped}};
            offer_packings(task, search, &tiling);
        }
    }
}
