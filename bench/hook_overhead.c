/* Repeats one small call on the CPU, for bench/hooks.sh to count: hook_overhead CALL COUNT */
#include <brim/brim.h>
#include <stdio.h>
#include <stdlib.h>

static float a[16], b[16], d[16];

static void check(brim_status status) {
    if (status == BRIM_OK)
        return;
    fprintf(stderr, "%s\n", brim_last_error());
    exit(EXIT_FAILURE);
}

static void do_nothing(const brim_group_range *range, void *const *arguments) {
    (void)range, (void)arguments;
}

int main(int argc, char **argv) {
    if (argc != 3)
        return EXIT_FAILURE;
    brim_device *device;
    brim_queue *queue;
    check(brim_device_open("cpu", &device));
    check(brim_queue_create(device, &queue));

    brim_kernel *kernel;
    const brim_grid grid = {.struct_size = sizeof grid, .groups = {1}, .group_size = {1}};
    check(brim_kernel_from_callback(device, "nothing", do_nothing, &kernel));

    const brim_matrix_layout layout = {.type = BRIM_TYPE_FP32, .row_stride = 4, .column_stride = 1};
    const brim_gemm_problem problem = {.struct_size = sizeof problem,
                                       .m = 4,
                                       .n = 4,
                                       .k = 4,
                                       .a = layout,
                                       .b = layout,
                                       .d = layout};
    const brim_gemm_operands operands = {
        .struct_size = sizeof operands, .alpha = 1, .a = {a}, .b = {b}, .d = {d}};
    brim_gemm_solution solution = {.struct_size = sizeof solution};
    brim_gemm_plan *plan;
    int32_t found;
    check(brim_gemm_find_solutions(device, &problem, NULL, &solution, 1, &found));
    check(brim_gemm_plan_create(device, &problem, &solution, &plan));

    const char call = argv[1][0];
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
        check(call == 'l'   ? brim_kernel_launch(kernel, queue, &grid, NULL, 0, NULL, NULL)
              : call == 'g' ? brim_gemm(queue, &problem, &operands)
              : call == 'p' ? brim_gemm_run(plan, queue, &operands)
                            : brim_reduce(queue, BRIM_OPERATOR_SUM, BRIM_TYPE_FP32, 16, operands.a,
                                          operands.d, (brim_buffer){0}, 0));
    return EXIT_SUCCESS;
}
