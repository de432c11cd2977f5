/* A program's own kernels: compiled from source, wrapped, or on the CPU a callback. */
#ifndef BRIM_KERNEL_H
#define BRIM_KERNEL_H

#include <brim/device.h>

/* A kernel on one device. It is immutable: any threads and queues may launch it at once. */
typedef struct brim_kernel brim_kernel;

typedef struct brim_kernel_source {
    size_t struct_size;
    const char *text;           /* CUDA C++ or OpenCL C, as the device takes */
    const char *entry;          /* the kernel's name; on CUDA also as in "scale<float>" */
    const char *const *options; /* for the compiler, one in each string; NULL ends the list */
    const char *file_name;      /* for the compiler's messages; may be NULL */
} brim_kernel_source;

/*
 * Compiles a kernel, or finds it in the cache on disk. BRIM_ERROR_COMPILE leaves the compiler's log
 * in brim_last_error().
 */
BRIM_API brim_status brim_kernel_compile(brim_device *device, const brim_kernel_source *source,
                                         brim_kernel **kernel);

/*
 * Wraps a CUfunction or a cl_kernel, which stays the caller's and must outlive the result. A
 * CUfunction's attributes are read now and never changed: set any that it needs first.
 */
BRIM_API brim_status brim_kernel_wrap(brim_device *device, void *native, brim_kernel **kernel);

/* One work-group of a launch on the CPU. The library fills it; later releases add to its end. */
typedef struct brim_group_range {
    size_t struct_size;
    int64_t group[3];   /* its place in the grid */
    int64_t begin[3];   /* its first work-item, counted over the whole grid */
    int64_t end[3];     /* and one past its last */
    void *local_memory; /* the launch's dynamic local memory; it may hold anything */
} brim_group_range;

/* arguments[i] is the address of a buffer's data, or of a value. */
typedef void (*brim_kernel_callback)(const brim_group_range *range, void *const *arguments);

/* Makes a kernel for the CPU. A launch calls it once for each group. `name` is copied. */
BRIM_API brim_status brim_kernel_from_callback(brim_device *device, const char *name,
                                               brim_kernel_callback callback, brim_kernel **kernel);

/* Its launches must have finished, and no graph may hold one. NULL is ignored. */
BRIM_API void brim_kernel_destroy(brim_kernel *kernel);

typedef struct brim_kernel_info {
    size_t struct_size;
    const char *name;
    void *native;                 /* the CUfunction or cl_kernel; NULL on the CPU */
    int64_t local_memory_bytes;   /* declared in the kernel, for each group */
    int64_t private_memory_bytes; /* stack and spills, for each work-item */
    int32_t registers;            /* for each work-item; 0 where the back end does not tell */
    int32_t from_cache;           /* nonzero if the compiler did not have to run */
} brim_kernel_info;

BRIM_API brim_status brim_kernel_get_info(const brim_kernel *kernel, brim_kernel_info *info);

#endif
