/* The rows of the OpenCL back end, each compiled for a device when it is first weighed there. */
#ifndef BRIM_GEMM_OPENCL_CATALOGUE_H
#define BRIM_GEMM_OPENCL_CATALOGUE_H

#include "gemm/backend.h"
#include "runtime/opencl/kernel.h"

typedef struct opencl_row {
    gemm_kernel row; /* for a CPU, its tile is the register tile, and a plan's is of any size */
    int32_t real_bytes;
    int32_t lanes;        /* of a vector */
    int32_t items;        /* in a group; 1 makes it a row for CPUs */
    int32_t items_across; /* of those, along the columns */
} opencl_row;

typedef struct opencl_kernels {
    brim_kernel *multiply;
    brim_kernel *reduce;
    bool launches; /* false if the device cannot run a group of this row */
} opencl_kernels;

static inline const opencl_row *opencl_row_of(const gemm_candidate *candidate) {
    return (const opencl_row *)candidate->kernel;
}

static inline bool opencl_is_for_cpu(const opencl_row *row) {
    return row->items == 1;
}

/* The rows that can run on this device; NULL past the last. */
const gemm_kernel *brim_opencl_row_at(const brim_device *device, int32_t index);

/* Whether the row is weighed when none is forced: those for the device's kind and vector width. */
bool brim_opencl_row_is_usual(const gemm_task *task, const opencl_row *row);

/* Compiles a row unless that has been done. The kernels live for good. */
brim_status brim_opencl_load_row(brim_device *device, const opencl_row *row,
                                 const opencl_kernels **kernels);

#endif
