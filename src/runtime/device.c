/* The table of open devices. */
#include "runtime/device.h"

#include "base/error.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/sized.h"
#include "runtime/cuda/device.h"

#include <brim/settings.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const runtime_backend *const backends[] = {&brim_cpu_runtime, &brim_cuda_runtime};

enum {
    BACKEND_COUNT = sizeof backends / sizeof backends[0],
    CPU_ID = 0,
    OFFLINE_H100_ID = 1,
    FIRST_CUDA_ID = 2,
};

_Static_assert(FIRST_CUDA_ID + MAX_CUDA_DEVICES <= MAX_DEVICES, "every device needs an id");

typedef struct device_slot {
    brim_device device;
    char name[16];
    atomic_bool open; /* once set, the slot never changes */
} device_slot;

static device_slot slots[MAX_DEVICES];
static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;

/* A fork may catch another thread opening a device. The child then opens that device afresh. */
static void forget_opener(void) {
    pthread_mutex_init(&opening, NULL);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_opener);
}

static brim_status fill_slot(const runtime_backend *backend, int32_t first_id, int32_t ordinal) {
    device_slot *slot = &slots[first_id + ordinal];
    brim_device *device = &slot->device;
    *device = (brim_device){.backend = backend, .id = first_id + ordinal};
    BRIM_TRY(backend->open_device(ordinal, device));
    if (first_id == FIRST_CUDA_ID)
        (void)snprintf(slot->name, sizeof slot->name, "%s:%d", backend->name, ordinal);
    device->info.struct_size = sizeof device->info;
    device->info.name = *slot->name ? slot->name : backend->name;
    device->info.backend = backend->kind;
    brim_log("opened %s: %s, %s, %d compute units", device->info.name, device->info.model,
             device->info.architecture, device->info.compute_units);
    atomic_store_explicit(&slot->open, true, memory_order_release);
    return BRIM_OK;
}

static brim_status open_once(const runtime_backend *backend, int32_t first_id, int32_t ordinal,
                             brim_device **device) {
    device_slot *slot = &slots[first_id + ordinal];
    if (!atomic_load_explicit(&slot->open, memory_order_acquire)) {
        pthread_mutex_lock(&opening);
        const brim_status status =
            atomic_load(&slot->open) ? BRIM_OK : fill_slot(backend, first_id, ordinal);
        pthread_mutex_unlock(&opening);
        BRIM_TRY(status);
    }
    *device = &slot->device;
    return BRIM_OK;
}

/* The N of "cuda:N", or -1 if the name has another form. */
static long cuda_ordinal(const char *name) {
    if (strcasecmp(name, "cuda") == 0)
        return 0;
    if (strncasecmp(name, "cuda:", strlen("cuda:")) != 0)
        return -1;
    const char *digits = name + strlen("cuda:");
    return *digits && !digits[strspn(digits, "0123456789")] ? strtol(digits, NULL, 10) : -1;
}

/* `source` says where the name came from, and `misspelt` is the status for a name of no device. */
static brim_status open_named(const char *source, brim_status misspelt, const char *name,
                              brim_device **device) {
    if (strcasecmp(name, brim_cpu_runtime.name) == 0)
        return open_once(&brim_cpu_runtime, CPU_ID, 0, device);
    if (strcasecmp(name, brim_offline_h100_runtime.name) == 0)
        return open_once(&brim_offline_h100_runtime, OFFLINE_H100_ID, 0, device);
    const long ordinal = cuda_ordinal(name);
    if (ordinal < 0)
        return BRIM_FAIL(misspelt, "%s (\"%.64s\") must be cpu, cuda, cuda:N or h100", source,
                         name);
    const char *absent_reason = NULL;
    const int32_t count = brim_cuda_runtime.count_devices(&absent_reason);
    if (count == 0)
        return BRIM_FAIL(BRIM_ERROR_NO_DEVICE, "%s (\"%.64s\") is absent: %s", source, name,
                         absent_reason);
    if (ordinal >= count)
        return BRIM_FAIL(BRIM_ERROR_NO_DEVICE, "%s (\"%.64s\") is absent: the last one is cuda:%d",
                         source, name, count - 1);
    return open_once(&brim_cuda_runtime, FIRST_CUDA_ID, (int32_t)ordinal, device);
}

brim_status brim_device_open(const char *name, brim_device **device) {
    if (!device)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "device: the result must not be NULL");
    *device = NULL;
    BRIM_TRY(brim_settings_check());
    if (name)
        return open_named("device", BRIM_ERROR_INVALID_ARGUMENT, name, device);
    if (brim_settings()->device)
        return open_named("BRIM_DEVICE", BRIM_ERROR_SETTING, brim_settings()->device, device);
    const int32_t ordinal = brim_cuda_default_ordinal();
    return ordinal >= 0 ? open_once(&brim_cuda_runtime, FIRST_CUDA_ID, ordinal, device)
                        : open_once(&brim_cpu_runtime, CPU_ID, 0, device);
}

brim_status brim_device_get_info(const brim_device *device, brim_device_info *info) {
    if (!device)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "device must not be NULL");
    return brim_sized_write("device info", info,
                            BRIM_SIZE_THROUGH(brim_device_info, local_memory_bytes), &device->info,
                            sizeof device->info);
}

brim_status brim_device_check_online(const char *what, const brim_device *device) {
    if (!device)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "%s: the device must not be NULL", what);
    if (device->info.offline)
        return BRIM_FAIL(BRIM_ERROR_UNSUPPORTED,
                         "%s: \"%s\" only describes a device, for planning; to run, open cuda:0",
                         what, device->info.name);
    return BRIM_OK;
}

int32_t brim_backend_count(void) {
    return BACKEND_COUNT;
}

brim_status brim_backend_get_info(int32_t index, brim_backend_info *info) {
    if (index < 0 || index >= BACKEND_COUNT)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "back end: index (%d) must be from 0 to %d",
                         index, BACKEND_COUNT - 1);
    const runtime_backend *backend = backends[index];
    const char *absent_reason = NULL;
    const int32_t count = backend->count_devices(&absent_reason);
    const brim_backend_info own = {.name = backend->name,
                                   .absent_reason = count ? NULL : absent_reason,
                                   .backend = backend->kind,
                                   .device_count = count};
    return brim_sized_write("back end info", info,
                            BRIM_SIZE_THROUGH(brim_backend_info, device_count), &own, sizeof own);
}
