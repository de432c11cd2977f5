/* Macros that apply another to every size of register tile, up to a number of rows and a width. */
#ifndef BRIM_GEMM_CPU_KERNELS_SIZES_H
#define BRIM_GEMM_CPU_KERNELS_SIZES_H

/* clang-format off */
#define WIDTHS_2(apply, rows) apply(rows, 1) apply(rows, 2)
#define WIDTHS_3(apply, rows) WIDTHS_2(apply, rows) apply(rows, 3)
#define WIDTHS_4(apply, rows) WIDTHS_3(apply, rows) apply(rows, 4)
#define WIDTHS_6(apply, rows) WIDTHS_4(apply, rows) apply(rows, 5) apply(rows, 6)

#define ROWS_3(apply, widths) widths(apply, 1) widths(apply, 2) widths(apply, 3)
#define ROWS_4(apply, widths) ROWS_3(apply, widths) widths(apply, 4)
#define ROWS_6(apply, widths) ROWS_4(apply, widths) widths(apply, 5) widths(apply, 6)
#define ROWS_8(apply, widths) ROWS_6(apply, widths) widths(apply, 7) widths(apply, 8)
/* clang-format on */

#define EACH_SIZE_UP_TO(apply, rows, width) ROWS_##rows(apply, WIDTHS_##width)
#define EACH_SIZE(apply, rows, width) EACH_SIZE_UP_TO(apply, rows, width)

#endif
