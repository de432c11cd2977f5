#include "gemm/cuda/cost_model.h"

#include "gemm/cuda/geometry.h"

#include <math.h>

double brim_cuda_predict(const gemm_task *task, const gemm_candidate *candidate) {
    const cuda_task *own = cuda_task_of(task);
    const brim_gemm_problem *problem = task->problem;
    const brim_gemm_solution *solution = &candidate->solution;
    const partition p = candidate->partition;
    if (p.tiles == 0)
        return 0;
    const double cluster = solution->cluster_m * solution->cluster_n;
    const double area = solution->tile_m * solution->tile_n;
    const double running =
        fmin((double)partition_groups(p, (int)solution->launch), candidate->resident);
    const double crowding = ceil(running * cluster / task->compute_units);
    double bytes = stage_bytes(own, candidate);
    if (SHAPE_HAS(row_of(candidate)->flavor, unaligned))
        bytes *= 1 + !lines_on_side(own, solution, 0)->fits_tma +
                 !lines_on_side(own, solution, 1)->fits_tma;
    const double iteration_us = fmax(area / 32, bytes / (cluster > 1 ? 52 : 48)) * crowding / 1650;
    const double waves = ceil((double)p.whole_tiles / running);
    const double rounds = ceil((double)p.shares / running);
    const double iterations = waves * (double)p.iterations +
                              rounds * (double)(p.share_iterations + (p.longer_shares > 0));
    const double store_us = 0.2 + area / 40000;
    const double m = (double)problem->m;
    const double n = (double)problem->n;
    const double k = (double)problem->k;
    const double memory_us = 2 * (m * k + k * n + m * n) * (double)problem->batch_count / 3e6;
    double us = 2 + store_us +
                fmax(memory_us, iterations * iteration_us + (waves + rounds - 1) * store_us) +
                0.05 * iterations * iteration_us;
    if (solution->fixup == BRIM_FIXUP_CLUSTER)
        us += 0.8 + area / 20000;
    else if (solution->fixup == BRIM_FIXUP_SECOND_KERNEL)
        us += 2 + area * cluster * (double)p.shares / 5e5;
    else if (solution->fixup == BRIM_FIXUP_LAST_ARRIVER)
        us += 1.5 + area / 20000 * (1 + (double)p.iterations / (double)p.share_iterations);
    if (p.shares > 0 && p.splits == 0)
        us += 1 + 0.05 * us;
    if (solution->launch == BRIM_LAUNCH_NON_PERSISTENT)
        us += (waves + rounds - 1) * 1.5;
    if (solution->launch == BRIM_LAUNCH_DYNAMIC)
        us += 0.5;
    if (solution->pack_a || solution->pack_b)
        us += 2 + (solution->pack_a * m + solution->pack_b * n) * k * (double)problem->batch_count /
                      1e6;
    return us * 1e-6;
}
