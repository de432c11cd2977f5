/* What is particular to the CPU's GEMM: register tiles, cache blocks, packing and invariance. */
#include "harness.h"

#include <brim/brim.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A matrix in an allocation of its own, whose other elements are NaN. */
typedef struct matrix {
    brim_matrix_layout layout;
    void *memory;
    int64_t elements;
    int64_t origin;
} matrix;

typedef enum arrangement {
    ROW_MAJOR,
    COLUMN_MAJOR,
    SCATTERED, /* neither stride is 1 */
    BACKWARDS, /* row-major, with both strides negative */
    ARRANGEMENTS
} arrangement;

static void set_raw(const matrix *x, int64_t index, double value) {
    if (x->layout.type == BRIM_TYPE_FP32)
        ((float *)x->memory)[index] = (float)value;
    else
        ((double *)x->memory)[index] = value;
}

static double get_raw(const matrix *x, int64_t index) {
    return x->layout.type == BRIM_TYPE_FP32 ? ((float *)x->memory)[index]
                                            : ((double *)x->memory)[index];
}

static int64_t index_of(const matrix *x, int64_t row, int64_t column) {
    return x->origin + row * x->layout.row_stride + column * x->layout.column_stride;
}

static double get(const matrix *x, int64_t row, int64_t column) {
    return get_raw(x, index_of(x, row, column));
}

/* Its values are multiples of `step`, from -3 to 3. */
static matrix make_matrix(brim_type type, int64_t rows, int64_t columns, arrangement how,
                          double step, uint64_t *seed) {
    const int64_t gap = test_random_between(seed, 0, 1) * 70;
    const int64_t strides[ARRANGEMENTS][2] = {
        {columns + gap, 1}, {1, rows + gap}, {2 * columns + gap, 2}, {-columns - gap, -1}};
    matrix x = {
        .layout = {.type = type, .row_stride = strides[how][0], .column_stride = strides[how][1]}};
    x.elements = llabs(index_of(&x, rows - 1, columns - 1)) + 1;
    x.origin = how == BACKWARDS ? x.elements - 1 : 0;
    x.memory = test_allocate(x.elements, (size_t)brim_type_bytes(type));
    for (int64_t index = 0; index < x.elements; index++)
        set_raw(&x, index, NAN);
    const int64_t most = (int64_t)(3 / step);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t column = 0; column < columns; column++)
            set_raw(&x, index_of(&x, row, column),
                    (double)test_random_between(seed, -most, most) * step);
    return x;
}

static brim_buffer buffer_at(const matrix *x, int64_t row) {
    return (brim_buffer){x->memory, index_of(x, row, 0) * brim_type_bytes(x->layout.type)};
}

typedef struct product {
    brim_gemm_problem problem;
    matrix a, b, c, d, bias;
} product;

static product make_product(brim_type type, int64_t m, int64_t n, int64_t k, double step,
                            uint64_t *seed) {
    product p = {.problem = {.struct_size = sizeof p.problem, .m = m, .n = n, .k = k}};
    p.a = make_matrix(type, m, k, test_random(seed) % ARRANGEMENTS, step, seed);
    p.b = make_matrix(type, k, n, test_random(seed) % ARRANGEMENTS, step, seed);
    p.c = make_matrix(type, m, n, test_random(seed) % ARRANGEMENTS, step, seed);
    p.d = make_matrix(type, m, n, test_random(seed) % BACKWARDS, step, seed);
    p.bias = make_matrix(type, m, n, test_random(seed) % ARRANGEMENTS, step, seed);
    p.problem.a = p.a.layout;
    p.problem.b = p.b.layout;
    p.problem.c = p.c.layout;
    p.problem.d = p.d.layout;
    p.problem.bias = p.bias.layout;
    return p;
}

static void free_product(const product *p) {
    free(p->a.memory);
    free(p->b.memory);
    free(p->c.memory);
    free(p->d.memory);
    free(p->bias.memory);
}

/* Three threads, whatever the machine has. */
static brim_device *open_cpu(void) {
    setenv("BRIM_NUM_THREADS", "3", 1);
    brim_device *device = NULL;
    CHECK_OK(brim_device_open("cpu", &device));
    return device;
}

static const double alpha = 3;
static const double beta = -5;

/* Computes problem.m rows of D from `first_row` on, with the swap given and a dirty workspace. */
static void run(const product *p, int64_t first_row, brim_gemm_preference preference,
                bool swapped) {
    brim_device *device = open_cpu();
    preference.struct_size = sizeof preference;
    preference.workspace_limit_bytes = BRIM_WORKSPACE_UNLIMITED;
    brim_gemm_solution solution = {.struct_size = sizeof solution};
    int32_t found = 0;
    CHECK_OK(brim_gemm_find_solutions(device, &p->problem, &preference, &solution, 1, &found));
    solution.swapped = swapped;
    brim_gemm_plan *plan = NULL;
    brim_queue *queue = NULL;
    CHECK_OK(brim_gemm_plan_create(device, &p->problem, &solution, &plan));
    CHECK_OK(brim_queue_create(device, &queue));
    void *workspace = test_allocate(solution.workspace_bytes + 1, 1);
    memset(workspace, 0xFF, (size_t)solution.workspace_bytes);
    const brim_gemm_operands operands = {.struct_size = sizeof operands,
                                         .alpha = alpha,
                                         .beta = beta,
                                         .a = buffer_at(&p->a, first_row),
                                         .b = buffer_at(&p->b, 0),
                                         .c = buffer_at(&p->c, first_row),
                                         .d = buffer_at(&p->d, first_row),
                                         .bias = buffer_at(&p->bias, first_row),
                                         .workspace = {workspace},
                                         .workspace_bytes = solution.workspace_bytes};
    CHECK_OK(brim_gemm_run(plan, queue, &operands));
    free(workspace);
    brim_queue_destroy(queue);
    brim_gemm_plan_destroy(plan);
}

static void check_exact(const brim_gemm_kernel_info *kernel, int64_t m, int64_t n, int64_t k,
                        brim_gemm_preference preference, uint64_t *seed) {
    test_context("%s, %lldx%lldx%lld, seed %llu", kernel->name, (long long)m, (long long)n,
                 (long long)k, (unsigned long long)*seed);
    const brim_type type = (brim_type)__builtin_ctzll(kernel->input_types);
    const product p = make_product(type, m, n, k, 1, seed);
    preference.kernel = kernel->name;
    run(&p, 0, preference, false);
    for (int64_t row = 0; row < m; row++) {
        for (int64_t column = 0; column < n; column++) {
            double sum = 0;
            for (int64_t step = 0; step < k; step++)
                sum += get(&p.a, row, step) * get(&p.b, step, column);
            CHECK(get(&p.d, row, column) ==
                  alpha * sum + beta * get(&p.c, row, column) + get(&p.bias, row, column));
        }
    }
    int64_t written = 0;
    for (int64_t index = 0; index < p.d.elements; index++)
        written += !isnan(get_raw(&p.d, index));
    CHECK_EQUAL(written, m * n);
    free_product(&p);
}

static bool get_kernel(int32_t index, brim_gemm_kernel_info *kernel) {
    if (index == brim_gemm_kernel_count(open_cpu()))
        return false;
    kernel->struct_size = sizeof *kernel;
    CHECK_OK(brim_gemm_kernel_get_info(open_cpu(), index, kernel));
    return true;
}

TEST(every_size_of_register_tile_is_exact) {
    uint64_t seed = 1;
    brim_gemm_kernel_info kernel;
    for (int32_t index = 0; get_kernel(index, &kernel); index++)
        for (int32_t m = 1; m <= kernel.tile_m + 1; m++)
            for (int32_t n = 1; n <= kernel.tile_n + 1; n++)
                check_exact(&kernel, m, n, test_random_between(&seed, 1, 35),
                            (brim_gemm_preference){.tile_m = m, .tile_n = n}, &seed);
}

TEST(a_tile_of_several_cache_blocks_is_exact) {
    static const int32_t sizes[][3] = {{1101, 13, 401}, {13, 1101, 401}, {1030, 801, 3},
                                       {37, 53, 384},   {37, 53, 385},   {70, 101, 1200}};
    uint64_t seed = 2;
    brim_gemm_kernel_info kernel;
    for (int32_t index = 0; get_kernel(index, &kernel); index++)
        for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
            check_exact(&kernel, sizes[i][0], sizes[i][1], sizes[i][2],
                        (brim_gemm_preference){.tile_m = sizes[i][0],
                                               .tile_n = sizes[i][1],
                                               .schedule = BRIM_SCHEDULE_DATA_PARALLEL},
                        &seed);
}

TEST(shared_and_rotated_tiles_of_several_slices_are_exact) {
    uint64_t seed = 3;
    brim_gemm_kernel_info kernel;
    for (int32_t index = 0; get_kernel(index, &kernel); index++) {
        for (int trial = 0; trial < 36; trial++) {
            const brim_gemm_preference preference = {
                .schedule = (brim_schedule)(1 + trial % 6),
                .launch = (brim_launch_style)(1 + trial / 6 % 3),
                .tile_m = (int32_t)test_random_between(&seed, 5, 20),
                .tile_n = (int32_t)test_random_between(&seed, 5, 60),
                .tile_k = (int32_t)test_random_between(&seed, 1, 100),
                .workers = (int32_t)test_random_between(&seed, 2, 12)};
            check_exact(&kernel, 33, 61, test_random_between(&seed, 100, 1000), preference, &seed);
        }
    }
}

TEST(a_token_has_the_same_bits_in_any_batch_tile_and_swap) {
    enum {
        TOKENS = 41,
        WIDTH = 67
    };
    uint64_t seed = 4;
    for (int trial = 0; trial < 10; trial++) {
        const brim_type type = trial % 2 ? BRIM_TYPE_FP32 : BRIM_TYPE_FP64;
        product p = make_product(type, TOKENS, WIDTH, 1000, 1e-3, &seed);
        p.problem.invariant_axis = BRIM_AXIS_M;
        p.problem.activation = (brim_activation)(trial / 2);
        run(&p, 0, (brim_gemm_preference){0}, false);
        const size_t bytes = (size_t)(p.d.elements * brim_type_bytes(type));
        void *expected = memcpy(test_allocate(1, bytes), p.d.memory, bytes);
        for (int variant = 0; variant < 20; variant++) {
            test_context("trial %d, variant %d", trial, variant);
            const int64_t first = test_random_between(&seed, 0, TOKENS - 1);
            p.problem.m = test_random_between(&seed, 1, TOKENS - first);
            set_raw(&p.d, index_of(&p.d, first, 0), NAN);
            const brim_gemm_preference preference = {
                .compute_units = 1 + variant % 3,
                .tile_m = (int32_t)test_random_between(&seed, 0, TOKENS),
                .tile_n = (int32_t)test_random_between(&seed, 0, WIDTH),
                .tile_k = (int32_t)test_random_between(&seed, 0, 100)};
            run(&p, first, preference, variant % 2);
            CHECK(memcmp(p.d.memory, expected, bytes) == 0);
        }
        free(expected);
        free_product(&p);
    }
}

static brim_partition_summary default_partition(int64_t m, int64_t n, int64_t k) {
    const brim_gemm_problem problem = {
        .struct_size = sizeof problem,
        .m = m,
        .n = n,
        .k = k,
        .a = {.type = BRIM_TYPE_FP32, .row_stride = k, .column_stride = 1},
        .b = {.type = BRIM_TYPE_FP32, .row_stride = n, .column_stride = 1},
        .d = {.type = BRIM_TYPE_FP32, .row_stride = n, .column_stride = 1}};
    const brim_gemm_preference preference = {.struct_size = sizeof preference,
                                             .workspace_limit_bytes = 32 << 20};
    brim_gemm_solution solution = {.struct_size = sizeof solution};
    int32_t found = 0;
    CHECK_OK(brim_gemm_find_solutions(open_cpu(), &problem, &preference, &solution, 1, &found));
    brim_gemm_plan *plan = NULL;
    brim_partition partition = {.struct_size = sizeof partition};
    brim_partition_summary summary = {.struct_size = sizeof summary};
    CHECK_OK(brim_gemm_plan_create(open_cpu(), &problem, &solution, &plan));
    CHECK_OK(brim_gemm_plan_get_partition(plan, &partition));
    CHECK_OK(brim_partition_summarize(&partition, &summary));
    brim_gemm_plan_destroy(plan);
    return summary;
}

TEST(defaults_suit_the_shape) {
    CHECK_EQUAL(default_partition(16, 16, 16).groups, 1);
    CHECK_EQUAL(default_partition(8, 8, 1000000).max_contributors, 3);
    CHECK(default_partition(2048, 2048, 2048).groups >= 3);
}
