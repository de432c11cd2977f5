#include "base/error.h"
#include "base/sized.h"
#include "runtime/device.h"

#include <stdbool.h>
#include <stdlib.h>

static brim_status open_queue(brim_device *device, void *native, bool owns_native,
                              brim_queue **result) {
    if (!result)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "queue: the result must not be NULL");
    *result = NULL;
    BRIM_TRY(brim_device_check_online("queue", device));
    if (native && device->info.backend == BRIM_BACKEND_CPU)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "queue: native (%p) must be NULL on the CPU",
                         native);
    brim_queue *queue = malloc(sizeof *queue);
    if (!queue)
        return BRIM_FAIL(BRIM_ERROR_OUT_OF_MEMORY, "queue: out of host memory");
    *queue = (brim_queue){.device = device,
                          .native = native,
                          .compute_units = device->info.compute_units,
                          .owns_native = owns_native};
    const brim_status status =
        device->backend->open_queue ? device->backend->open_queue(queue) : BRIM_OK;
    if (status == BRIM_OK)
        *result = queue;
    else
        free(queue);
    return status;
}

brim_status brim_queue_create(brim_device *device, brim_queue **queue) {
    return open_queue(device, NULL, true, queue);
}

brim_status brim_queue_wrap(brim_device *device, void *native, brim_queue **queue) {
    return open_queue(device, native, false, queue);
}

static brim_status read_executor(const brim_device *device, const brim_executor *callers,
                                 brim_executor *executor) {
    if (device && device->info.backend != BRIM_BACKEND_CPU)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "queue: the device (%s) must be the CPU, to take an executor",
                         device->info.name);
    BRIM_TRY(brim_sized_read("queue: executor", callers, BRIM_SIZE_THROUGH(brim_executor, reserved),
                             executor, sizeof *executor));
    if (!executor->run)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "queue: the executor's run must not be NULL");
    if (executor->threads < 1)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "queue: the executor's threads (%d) must be at least 1",
                         executor->threads);
    if (executor->reserved != 0)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "queue: the executor's reserved field (%d) must be zero",
                         executor->reserved);
    return BRIM_OK;
}

brim_status brim_queue_create_with_executor(brim_device *device, const brim_executor *executor,
                                            brim_queue **queue) {
    if (queue)
        *queue = NULL;
    brim_executor own = {0};
    BRIM_TRY(read_executor(device, executor, &own));
    BRIM_TRY(brim_queue_create(device, queue));
    (*queue)->executor = own;
    (*queue)->compute_units = own.threads;
    return BRIM_OK;
}

void brim_queue_destroy(brim_queue *queue) {
    if (queue && queue->device->backend->close_queue)
        queue->device->backend->close_queue(queue);
    free(queue);
}

brim_device *brim_queue_device(const brim_queue *queue) {
    return queue ? queue->device : NULL;
}

void *brim_queue_native(const brim_queue *queue) {
    return queue ? queue->native : NULL;
}

int32_t brim_queue_compute_units(const brim_queue *queue) {
    return queue ? queue->compute_units : 0;
}
