/*
 * Lends OpenMP's threads to Brim, which then starts none of its own.
 *
 *     cc -fopenmp examples/openmp_executor.c -Iinclude -Lbuild -Wl,-rpath,build -lbrim && ./a.out
 */
#include <brim/brim.h>
#include <stdio.h>

enum {
    SIZE = 512
};

static int regions;

static void run_on_openmp(void *user_data, int32_t count, brim_executor_task task, void *context) {
    (void)user_data;
    regions++;
#pragma omp parallel for num_threads(count)
    for (int32_t index = 0; index < count; index++)
        task(context, index);
}

int main(void) {
    static double a[SIZE][SIZE];
    static double d[SIZE][SIZE];
    for (int row = 0; row < SIZE; row++)
        for (int column = 0; column < SIZE; column++)
            a[row][column] = row;

    int32_t threads = 0;
#pragma omp parallel reduction(+ : threads)
    threads++;
    const brim_executor executor = {
        .struct_size = sizeof executor, .run = run_on_openmp, .threads = threads};

    const brim_gemm_problem problem = {
        .struct_size = sizeof problem,
        .m = SIZE,
        .n = SIZE,
        .k = SIZE,
        .a = {.type = BRIM_TYPE_FP64, .row_stride = SIZE, .column_stride = 1},
        .b = {.type = BRIM_TYPE_FP64, .row_stride = 1, .column_stride = SIZE}, /* A, transposed */
        .d = {.type = BRIM_TYPE_FP64, .row_stride = SIZE, .column_stride = 1},
    };
    const brim_gemm_operands operands = {
        .struct_size = sizeof operands,
        .alpha = 1,
        .a = {.handle = a},
        .b = {.handle = a},
        .d = {.handle = d},
    };

    brim_device *device = NULL;
    brim_queue *queue = NULL;
    if (brim_device_open("cpu", &device) != BRIM_OK ||
        brim_queue_create_with_executor(device, &executor, &queue) != BRIM_OK ||
        brim_gemm(queue, &problem, &operands) != BRIM_OK) {
        fprintf(stderr, "%s\n", brim_last_error());
        return 1;
    }
    brim_queue_destroy(queue);

    int wrong = 0;
    for (int row = 0; row < SIZE; row++)
        for (int column = 0; column < SIZE; column++)
            wrong += d[row][column] != (double)row * column * SIZE;
    printf("threads: %d, parallel regions: %d, wrong elements: %d\n", threads, regions, wrong);
    return wrong != 0;
}
