/*
 * OpenCL tells little of a device, so the constants are round figures: for a server core under
 * PoCL, and for a unit of a data-centre GPU. They rank candidates better than they predict times.
 * To measure one again, compare `brim plan` and `brim bench` on the shape beside it.
 */
#include "gemm/opencl/cost.h"

#include "gemm/opencl/geometry.h"

#include <math.h>

typedef struct device_costs {
    double command_seconds; /* 1x1x1, with and without a second kernel */
    double claim_seconds;   /* a large batch of 1x1x1, launched dynamic */
    double byte_seconds;    /* to or from memory, for one unit; 1024x1024x1 */
    double lateness;        /* the slowest unit ends late by this share of its last job */
} device_costs;

static const device_costs cpu = {8e-6, 0.05e-6, 0.08e-9, 0.06};
static const device_costs gpu = {4e-6, 0.5e-6, 0.05e-9, 0.02};

static const double cpu_vector_seconds = 0.3e-9;        /* a multiply-add; 1024x1024x1024 */
static const double cpu_element_seconds = 0.5e-9;       /* packed or stored alone; 6x4096x4096, T */
static const double cpu_segment_seconds = 0.1e-6;       /* a large batch of 1x1x1 */
static const double gpu_byte_product_seconds = 1.2e-12; /* times the type's bytes; 4096^3 */
static const double gpu_slice_latency_seconds = 0.7e-6; /* 32x32x65536, data-parallel */
static const double gpu_segment_seconds = 2e-6;         /* 4096x4096x1 */
static const double gpu_part_seconds = 0.12e-6;         /* 32x32x65536, split-k */
/* A tile multiplies at half speed if its area is this many times the sum of its sides. */
static const double gpu_half_speed_reuse = 16;

static double round_up(double size, double multiple) {
    return ceil(size / multiple) * multiple;
}

typedef struct tile_cost {
    double multiply_seconds;
    double finish_seconds;
} tile_cost;

static tile_cost cpu_tile_cost(const opencl_row *row, const opencl_parameters *p) {
    const double rows = (double)partition_min(p->tile_rows, p->rows);
    const double columns = (double)partition_min(p->tile_columns, p->columns);
    const double in_vectors = row->real_bytes * cpu.byte_seconds;
    const double alone = in_vectors + cpu_element_seconds;
    const double multiplying = round_up(rows, row->row.tile_m) *
                               round_up(columns, row->row.tile_n / 2.0) / row->lanes *
                               cpu_vector_seconds;
    const double packing_a = rows * ceil(columns / (double)p->blocks.columns) * alone;
    const double packing_b = columns * ceil(rows / (double)p->blocks.rows) *
                             (p->b.column_stride == 1 ? in_vectors : alone);
    const double storing = p->d.column_stride == 1 ? in_vectors : 4 * alone;
    return (tile_cost){(multiplying + packing_a + packing_b) * (double)p->k,
                       rows * columns * storing + cpu_segment_seconds};
}

/* With `together` groups on each unit. A CPU that runs such a row has one. */
static tile_cost gpu_tile_cost(const opencl_row *row, const opencl_parameters *p, double together) {
    const double area = (double)p->tile_rows * (double)p->tile_columns;
    const double reuse = area / (double)(p->tile_rows + p->tile_columns);
    const double slice = together * area * (double)p->tile_k * row->real_bytes *
                         gpu_byte_product_seconds * (1 + gpu_half_speed_reuse / reuse);
    const double bytes = together * area * row->real_bytes;
    return (tile_cost){
        hypot(slice, gpu_slice_latency_seconds) * ceil((double)p->k / (double)p->tile_k),
        gpu_segment_seconds + bytes * gpu.byte_seconds * (p->d.column_stride == 1 ? 1 : 4)};
}

double brim_opencl_cpu_tile_seconds(const gemm_task *task, const gemm_candidate *tiling) {
    const opencl_parameters p = brim_opencl_geometry(task, tiling);
    const tile_cost tile = cpu_tile_cost(opencl_row_of(tiling), &p);
    return tile.multiply_seconds + tile.finish_seconds;
}

/* The second kernel reads every part, and stores the tiles. */
static double fixup_seconds(const device_costs *costs, const gemm_task *task,
                            const gemm_candidate *candidate) {
    const partition p = candidate->partition;
    const brim_gemm_solution *solution = &candidate->solution;
    const double parts = (double)partition_slots(p, 0);
    const double tiles = fmin((double)(p.tiles - p.whole_tiles), parts);
    const double bytes = (parts + tiles) * solution->tile_m * solution->tile_n *
                         opencl_row_of(candidate)->real_bytes;
    return costs->command_seconds + bytes * costs->byte_seconds / task->compute_units +
           (costs == &gpu ? parts / tiles * gpu_part_seconds : 0);
}

double brim_opencl_gemm_predict(const gemm_task *task, const gemm_candidate *candidate) {
    const opencl_row *row = opencl_row_of(candidate);
    const device_costs *costs = opencl_is_for_cpu(row) ? &cpu : &gpu;
    const partition p = candidate->partition;
    if (p.tiles == 0)
        return costs->command_seconds;
    const brim_launch_style launch = candidate->solution.launch;
    const opencl_parameters geometry = brim_opencl_geometry(task, candidate);
    const int64_t running = partition_min(partition_groups(p, (int)launch), candidate->resident);
    const tile_cost tile =
        costs == &cpu ? cpu_tile_cost(row, &geometry)
                      : gpu_tile_cost(row, &geometry, ceil((double)running / task->compute_units));

    const double whole = tile.multiply_seconds + tile.finish_seconds;
    const double share_tiles =
        (double)(p.share_iterations + (p.longer_shares > 0)) / (double)p.iterations;
    const double share = share_tiles * tile.multiply_seconds +
                         (ceil(share_tiles) + (p.splits == 0)) * tile.finish_seconds;
    const int64_t whole_waves = partition_divide_up(p.whole_tiles, running);
    const int64_t waves = partition_divide_up(partition_units(p), running);
    const double busy = (double)whole_waves * whole + (double)(waves - whole_waves) * share;

    double seconds = costs->command_seconds + busy;
    if (running > 1)
        seconds += costs->lateness * (launch == BRIM_LAUNCH_STATIC ? busy
                                      : p.shares                   ? share
                                                                   : whole);
    /* A GPU starts groups at no cost, and may hold more of them than the estimate says. */
    if (launch == BRIM_LAUNCH_DYNAMIC || (launch == BRIM_LAUNCH_NON_PERSISTENT && costs == &cpu))
        seconds += (double)waves * costs->claim_seconds;
    if (launch == BRIM_LAUNCH_DYNAMIC) /* its counter is cleared first */
        seconds += costs->command_seconds;
    return partition_shares_a_tile(p) ? seconds + fixup_seconds(costs, task, candidate) : seconds;
}
