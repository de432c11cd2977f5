/*
 * The shortest use of Brim: one call, on the CPU, with arrays of your own.
 *
 *     cc examples/multiply.c -Iinclude -Lbuild -Wl,-rpath,build -lbrim -o multiply && ./multiply
 */
#include <brim/brim.h>
#include <stdio.h>

int main(void) {
    float a[2][3] = {{1, 2, 3}, {4, 5, 6}};
    float b[3][2] = {{7, 8}, {9, 10}, {11, 12}};
    float d[2][2];

    const brim_gemm_problem problem = {
        .struct_size = sizeof problem,
        .m = 2,
        .n = 2,
        .k = 3,
        .a = {.type = BRIM_TYPE_FP32, .row_stride = 3, .column_stride = 1},
        .b = {.type = BRIM_TYPE_FP32, .row_stride = 2, .column_stride = 1},
        .d = {.type = BRIM_TYPE_FP32, .row_stride = 2, .column_stride = 1},
    };
    const brim_gemm_operands operands = {
        .struct_size = sizeof operands,
        .alpha = 1,
        .a = {.handle = a},
        .b = {.handle = b},
        .d = {.handle = d},
    };

    brim_device *device = NULL;
    brim_queue *queue = NULL;
    if (brim_device_open("cpu", &device) != BRIM_OK ||
        brim_queue_create(device, &queue) != BRIM_OK ||
        brim_gemm(queue, &problem, &operands) != BRIM_OK) {
        fprintf(stderr, "%s\n", brim_last_error());
        return 1;
    }
    brim_queue_destroy(queue);

    printf("%g %g\n%g %g\n", d[0][0], d[0][1], d[1][0], d[1][1]);
    return d[0][0] == 58 && d[0][1] == 64 && d[1][0] == 139 && d[1][1] == 154 ? 0 : 1;
}
