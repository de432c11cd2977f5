/* What is particular to the CPU's GEMM: register tiles, cache blocks, packing and invariance. */
#include "matrices.h"

/* A bias, a scattered D or a complex scalar keeps the microkernels from storing D themselves. */
typedef struct product {
    brim_gemm_problem problem;
    matrix a, b, c, d, bias;
    double complex alpha, beta;
} product;

static double complex random_scalar(brim_type type, uint64_t *seed) {
    const double complex choices[] = {0, 1, -5, 3, 2 * I, 3 - I};
    return choices[test_random(seed) % (is_complex(type) ? 6 : 4)];
}

/* `arrangements` is how many of them to choose from. 16-bit inputs give fp32. */
static product make_product(brim_type type, int64_t m, int64_t n, int64_t k, double step,
                            arrangement arrangements, uint64_t *seed) {
    const brim_type output = brim_type_bytes(type) == 2 ? BRIM_TYPE_FP32 : type;
    const arrangement of_d = test_random(seed) % (arrangements > BACKWARDS ? BACKWARDS : 2);
    product p = {.problem = {.struct_size = sizeof p.problem, .m = m, .n = n, .k = k}};
    p.a = make_matrix(type, m, k, test_random(seed) % arrangements, step, seed);
    p.b = make_matrix(type, k, n, test_random(seed) % arrangements, step, seed);
    p.c = make_matrix(output, m, n, test_random(seed) % 2 ? of_d : test_random(seed) % arrangements,
                      step, seed);
    p.d = make_matrix(output, m, n, of_d, step, seed);
    poison(&p.d, 0, p.d.elements);
    if (arrangements == ARRANGEMENTS && test_random(seed) % 3 == 0)
        p.bias = make_matrix(test_random(seed) % 2 ? type : output, m, n,
                             test_random(seed) % arrangements, step, seed);
    while (p.alpha == 0)
        p.alpha = random_scalar(type, seed);
    p.beta = random_scalar(type, seed);
    p.problem.a = p.a.layout;
    p.problem.b = p.b.layout;
    p.problem.c = p.c.layout;
    p.problem.d = p.d.layout;
    p.problem.bias = p.bias.layout;
    p.problem.conjugate_a = (int32_t)(test_random(seed) % 2);
    p.problem.conjugate_b = (int32_t)(test_random(seed) % 2);
    return p;
}

static void free_product(const product *p) {
    free(p->a.memory);
    free(p->b.memory);
    free(p->c.memory);
    free(p->d.memory);
    free(p->bias.memory);
}

static brim_gemm_operands operands_of(const product *p, int64_t first_row) {
    return (brim_gemm_operands){.struct_size = sizeof(brim_gemm_operands),
                                .alpha = creal(p->alpha),
                                .beta = creal(p->beta),
                                .alpha_imaginary = cimag(p->alpha),
                                .beta_imaginary = cimag(p->beta),
                                .a = buffer_at(&p->a, first_row, 0),
                                .b = buffer_at(&p->b, 0, 0),
                                .c = buffer_at(&p->c, first_row, 0),
                                .d = buffer_at(&p->d, first_row, 0),
                                .bias = buffer_at(&p->bias, first_row, 0)};
}

/* Three threads, whatever the machine has. */
static brim_device *open_cpu(void) {
    setenv("BRIM_NUM_THREADS", "3", 1);
    brim_device *device = NULL;
    CHECK_OK(brim_device_open("cpu", &device));
    return device;
}

static brim_queue *cpu_queue(void) {
    static brim_queue *queue;
    if (!queue)
        CHECK_OK(brim_queue_create(open_cpu(), &queue));
    return queue;
}

static brim_gemm_solution first_choice(const brim_gemm_problem *problem,
                                       brim_gemm_preference preference) {
    preference.struct_size = sizeof preference;
    preference.workspace_limit_bytes = BRIM_WORKSPACE_UNLIMITED;
    brim_gemm_solution solution = {.struct_size = sizeof solution};
    int32_t found = 0;
    CHECK_OK(brim_gemm_find_solutions(open_cpu(), problem, &preference, &solution, 1, &found));
    return solution;
}

/* Computes problem.m rows of D from `first_row` on, with the swap given and a dirty workspace. */
static void run(const product *p, int64_t first_row, brim_gemm_preference preference,
                bool swapped) {
    brim_gemm_solution solution = first_choice(&p->problem, preference);
    solution.swapped = swapped;
    brim_gemm_plan *plan = NULL;
    CHECK_OK(brim_gemm_plan_create(open_cpu(), &p->problem, &solution, &plan));
    brim_gemm_operands operands = operands_of(p, first_row);
    operands.workspace.handle = test_allocate(solution.workspace_bytes + 1, 1);
    operands.workspace_bytes = solution.workspace_bytes;
    memset(operands.workspace.handle, 0xFF, (size_t)solution.workspace_bytes);
    CHECK_OK(brim_gemm_run(plan, cpu_queue(), &operands));
    free(operands.workspace.handle);
    brim_gemm_plan_destroy(plan);
}

/* The rows of a matrix, one after another. */
static double complex *values_of(const matrix *x, int64_t rows, int64_t columns, bool conjugate) {
    double complex *values = test_allocate(rows * columns, sizeof *values);
    for (int64_t index = 0; index < rows * columns; index++) {
        const double complex value = get(x, index / columns, index % columns);
        values[index] = conjugate ? conj(value) : value;
    }
    return values;
}

static void check_result(const product *p) {
    const int64_t m = p->problem.m;
    const int64_t n = p->problem.n;
    const int64_t k = p->problem.k;
    double complex *a = values_of(&p->a, m, k, p->problem.conjugate_a);
    double complex *b = values_of(&p->b, k, n, p->problem.conjugate_b);
    for (int64_t row = 0; row < m; row++) {
        for (int64_t column = 0; column < n; column++) {
            double complex sum = 0;
            for (int64_t step = 0; step < k; step++)
                sum += is_complex(p->a.layout.type)
                           ? a[row * k + step] * b[step * n + column]
                           : creal(a[row * k + step]) * creal(b[step * n + column]);
            CHECK(get(&p->d, row, column) == p->alpha * sum + p->beta * get(&p->c, row, column) +
                                                 (p->bias.memory ? get(&p->bias, row, column) : 0));
        }
    }
    int64_t written = 0;
    for (int64_t index = 0; index < p->d.elements; index++)
        written += !isnan(creal(get_raw(&p->d, index)));
    CHECK_EQUAL(written, m * n);
    free(a);
    free(b);
}

static void check_exact(const brim_gemm_kernel_info *kernel, int64_t m, int64_t n, int64_t k,
                        brim_gemm_preference preference, uint64_t *seed) {
    test_context("%s, %lldx%lldx%lld, seed %llu", kernel->name, (long long)m, (long long)n,
                 (long long)k, (unsigned long long)*seed);
    const brim_type type = (brim_type)__builtin_ctzll(kernel->input_types);
    const product p =
        make_product(type, m, n, k, 1, test_random(seed) % 2 ? ARRANGEMENTS : 2, seed);
    preference.kernel = kernel->name;
    run(&p, 0, preference, false);
    check_result(&p);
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
                for (int trial = 0; trial < 4; trial++)
                    check_exact(&kernel, m, n, test_random_between(&seed, 1, 50),
                                (brim_gemm_preference){.tile_m = m, .tile_n = n}, &seed);
}

TEST(a_tile_of_several_cache_blocks_is_exact) {
    static const int32_t sizes[][3] = {{1101, 7, 301}, {7, 1101, 301},  {1030, 401, 3},
                                       {130, 801, 5},  {37, 53, 384},   {37, 53, 385},
                                       {60, 101, 600}, {131, 200, 520}, {9, 99, 2100},
                                       {5, 7, 9001},   {3, 4200, 70},   {13, 5, 16500}};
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
        TOKENS = 141,
        WIDTH = 67
    };
    uint64_t seed = 4;
    for (int trial = 0; trial < 30; trial++) {
        const brim_type type = (brim_type)(BRIM_TYPE_FP16 + trial % 6);
        product p =
            make_product(type, TOKENS, WIDTH, 701, 1e-3, trial % 5 ? 2 : ARRANGEMENTS, &seed);
        p.problem.invariant_axis = BRIM_AXIS_M;
        p.problem.activation = is_complex(type) ? 0 : (brim_activation)(trial / 6);
        run(&p, 0, (brim_gemm_preference){0}, false);
        const size_t bytes = (size_t)(p.d.elements * brim_type_bytes(p.d.layout.type));
        void *expected = memcpy(test_allocate(1, bytes), p.d.memory, bytes);
        for (int variant = 0; variant < 12; variant++) {
            test_context("trial %d, variant %d", trial, variant);
            const int64_t first = test_random_between(&seed, 0, TOKENS - 1);
            p.problem.m = test_random_between(&seed, 1, TOKENS - first);
            poison(&p.d, index_of(&p.d, first, 0), 1);
            const brim_gemm_preference preference = {
                .compute_units = 1 + variant % 3,
                .tile_m = (int32_t)test_random_between(&seed, 0, TOKENS),
                .tile_n = (int32_t)test_random_between(&seed, 0, WIDTH),
                .tile_k = (int32_t)test_random_between(&seed, 0, 100)};
            run(&p, first, preference, variant % 2 && !is_complex(type));
            CHECK(memcmp(p.d.memory, expected, bytes) == 0);
        }
        free(expected);
        free_product(&p);
    }
}

TEST(small_products_are_exact_on_both_sides_of_their_limits) {
    static const int64_t most[] = {3, 20, 70, 140};
    uint64_t seed = 5;
    for (int trial = 0; trial < 3000; trial++) {
        int64_t sizes[3];
        for (int axis = 0; axis < 3; axis++)
            sizes[axis] = test_random_between(&seed, 1, most[test_random(&seed) % 4]);
        test_context("trial %d", trial);
        const product p = make_product((brim_type)(BRIM_TYPE_FP32 + trial % 4), sizes[0], sizes[1],
                                       sizes[2], 1, trial % 5 ? 2 : ARRANGEMENTS, &seed);
        const brim_gemm_operands operands = operands_of(&p, 0);
        CHECK_OK(brim_gemm(cpu_queue(), &p.problem, &operands));
        check_result(&p);
        free_product(&p);
    }
}

TEST(a_small_product_may_use_blocks_of_one_array_but_not_overlap) {
    uint64_t seed = 6;
    const matrix x = make_matrix(BRIM_TYPE_FP64, 8, 8, COLUMN_MAJOR, 1, &seed);
    const brim_gemm_problem problem = {sizeof problem, 4, 4, 4, .a = x.layout, .b = x.layout,
                                       .d = x.layout};
    brim_gemm_operands operands = {sizeof operands,
                                   .alpha = -1,
                                   .beta = 1,
                                   .a = buffer_at(&x, 4, 0),
                                   .b = buffer_at(&x, 0, 4),
                                   .c = buffer_at(&x, 4, 4),
                                   .d = buffer_at(&x, 4, 4)};
    double complex expected = get(&x, 7, 7);
    for (int64_t step = 0; step < 4; step++)
        expected -= get(&x, 7, step) * get(&x, step, 7);
    CHECK_OK(brim_gemm(cpu_queue(), &problem, &operands));
    CHECK(get(&x, 7, 7) == expected);

    brim_buffer *const inputs[] = {&operands.a, &operands.b, &operands.c};
    for (int input = 0; input < 3; input++) {
        const brim_buffer apart = *inputs[input];
        *inputs[input] = buffer_at(&x, 1, 1);
        CHECK_EQUAL(brim_gemm(cpu_queue(), &problem, &operands), BRIM_ERROR_INVALID_ARGUMENT);
        CHECK(get(&x, 7, 7) == expected);
        *inputs[input] = apart;
    }
    free(x.memory);
}

/* D = A * 1 + bias, for one row. */
static void convert(const brim_gemm_kernel_info *kernel, const matrix *from, const matrix *to) {
    const brim_type type = (brim_type)__builtin_ctzll(kernel->input_types);
    uint16_t one = half_bits(type, 1);
    const bool widens = from->layout.type == type;
    const brim_matrix_layout half = {.type = type, .row_stride = 1, .column_stride = 1};
    const product p = {.problem = {sizeof p.problem, 1, from->elements, widens, .a = half,
                                   .b = half, .d = to->layout,
                                   .bias = widens ? (brim_matrix_layout){0} : from->layout},
                       .a = {half, (char *)&one},
                       .b = *from,
                       .d = *to,
                       .bias = widens ? (matrix){.memory = NULL} : *from,
                       .alpha = 1};
    run(&p, 0, (brim_gemm_preference){.kernel = kernel->name}, false);
}

static matrix make_row(brim_type type, int64_t count) {
    return (matrix){{.type = type, .row_stride = count, .column_stride = 1},
                    test_allocate(count, (size_t)brim_type_bytes(type)),
                    count,
                    0};
}

static bool is_same(double complex found, double complex expected) {
    return found == expected || (isnan(creal(found)) && isnan(creal(expected)));
}

TEST(every_16_bit_number_is_widened_exactly) {
    brim_gemm_kernel_info kernel;
    for (int32_t index = 0; get_kernel(index, &kernel); index++) {
        const brim_type type = (brim_type)__builtin_ctzll(kernel.input_types);
        if (brim_type_bytes(type) != 2)
            continue;
        const matrix narrow = make_row(type, 1 << 16);
        const matrix wide = make_row(BRIM_TYPE_FP32, 1 << 16);
        for (int bits = 0; bits < 1 << 16; bits++)
            ((uint16_t *)narrow.memory)[bits] = (uint16_t)bits;
        convert(&kernel, &narrow, &wide);
        const bool flushes = strstr(kernel.name, "pairs") != NULL;
        for (int bits = 0; bits < 1 << 16; bits++) {
            test_context("%s, bits %#x", kernel.name, bits);
            const bool flushed = flushes && (bits & 0x7FFF) < 1 << fraction_bits(type);
            CHECK(is_same(get_raw(&wide, bits), flushed ? 0 : get_raw(&narrow, bits)));
        }
        free(narrow.memory);
        free(wide.memory);
    }
}

/* Each number, and the three fp32 numbers at the midpoint to the next. */
TEST(a_16_bit_output_is_rounded_to_nearest_even) {
    brim_gemm_kernel_info kernel;
    for (int32_t index = 0; get_kernel(index, &kernel); index++) {
        const brim_type type = (brim_type)__builtin_ctzll(kernel.input_types);
        if (brim_type_bytes(type) != 2)
            continue;
        const matrix wide = make_row(BRIM_TYPE_FP32, 4 << 16);
        const matrix narrow = make_row(type, 4 << 16);
        for (int64_t bits = 0; bits < 1 << 16; bits++) {
            const double value = half_value(type, (uint16_t)bits);
            const double gap = half_value(type, (uint16_t)(bits | 1)) - half_value(type, bits & ~1);
            const float middle = (float)(isfinite(value) ? value + gap / 2 : value);
            const float cases[] = {(float)value, nextafterf(middle, (float)value), middle,
                                   nextafterf(middle, copysignf(INFINITY, middle))};
            memcpy(wide.memory + bits * sizeof cases, cases, sizeof cases);
        }
        convert(&kernel, &wide, &narrow);
        for (int bits = 0; bits < 1 << 16; bits++) {
            test_context("%s, bits %#x", kernel.name, bits);
            const int up = isfinite(half_value(type, (uint16_t)bits)) != 0;
            const int expected[] = {bits, bits, bits + (bits & up), bits + up};
            for (int each = 0; each < 4; each++)
                CHECK(is_same(get_raw(&narrow, 4 * bits + each),
                              half_value(type, (uint16_t)expected[each])));
        }
        free(narrow.memory);
        free(wide.memory);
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
    const brim_gemm_solution solution = first_choice(&problem, (brim_gemm_preference){0});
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
