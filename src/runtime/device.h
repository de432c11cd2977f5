/* Devices and queues inside the library, and what a back end supplies for them. */
#ifndef BRIM_RUNTIME_DEVICE_H
#define BRIM_RUNTIME_DEVICE_H

#include <brim/buffer.h>
#include <brim/executor.h>

/* The most devices that a process can open, so that higher layers can keep a table by `id`. */
enum {
    MAX_DEVICES = 232
};

typedef struct runtime_backend runtime_backend;
typedef struct kernel_backend kernel_backend;
typedef struct marker_backend marker_backend;

struct brim_device {
    const runtime_backend *backend;
    brim_device_info info;
    int32_t id;  /* below MAX_DEVICES, and this device's alone */
    void *state; /* the back end's */
};

struct brim_queue {
    brim_device *device;
    void *native;
    int32_t compute_units;
    int32_t owns_native;
    brim_executor executor; /* all zero unless the caller lends its threads */
};

/* Where a buffer lies, so that operands can be compared and bounded on every back end. */
typedef struct buffer_place {
    void *space;          /* buffers in different ones never overlap; NULL for pointers */
    uintptr_t address;    /* within that space */
    int64_t bytes_before; /* what the handle holds on either side; INT64_MAX for pointers */
    int64_t bytes_after;
} buffer_place;

/* Arguments are checked before any of these is called. A NULL queue function has nothing to do. */
struct runtime_backend {
    const char *name;
    brim_backend kind;
    const kernel_backend *kernels;
    const marker_backend *markers;
    /* How many devices there are; with none, `*absent_reason` says why. */
    int32_t (*count_devices)(const char **absent_reason);
    /* Fills `info`, but for its name and back end, and `state`. Called once for each device. */
    brim_status (*open_device)(int32_t ordinal, brim_device *device);
    /* Creates `native` if the queue owns it, and lowers `compute_units` if it has fewer. */
    brim_status (*open_queue)(brim_queue *queue);
    void (*close_queue)(brim_queue *queue);
    brim_status (*finish)(brim_queue *queue);
    brim_status (*allocate)(brim_device *device, int64_t bytes, void **handle);
    brim_status (*free)(brim_device *device, void *handle);
    /* NULL where a handle is a pointer. */
    brim_status (*locate)(const brim_device *device, brim_buffer buffer, buffer_place *place);
    brim_status (*write)(brim_queue *queue, brim_buffer to, const void *from, int64_t bytes);
    brim_status (*read)(brim_queue *queue, void *to, brim_buffer from, int64_t bytes);
};

extern const runtime_backend brim_cpu_runtime;
extern const runtime_backend brim_cuda_runtime;
extern const runtime_backend brim_opencl_runtime;

/* brim_device_open, short of starting tools and tuning. */
brim_status brim_device_find(const char *name, brim_device **device);

/* Fails if the device is NULL or can only plan. `what` starts the message. */
brim_status brim_device_check_online(const char *what, const brim_device *device);

/* The address of a buffer, on the back ends where a handle is a pointer. */
static inline char *buffer_address(brim_buffer buffer) {
    return buffer.handle ? (char *)buffer.handle + buffer.offset_bytes : NULL;
}

/* A null handle lies at address 0 of no space. On OpenCL, `space` is the outermost cl_mem. */
static inline brim_status buffer_locate(const brim_device *device, brim_buffer buffer,
                                        buffer_place *place) {
    if (buffer.handle && device->backend->locate)
        return device->backend->locate(device, buffer, place);
    *place = (buffer_place){NULL, (uintptr_t)buffer_address(buffer), INT64_MAX, INT64_MAX};
    return BRIM_OK;
}

#endif
