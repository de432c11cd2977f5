#include "base/sized.h"

#include "base/error.h"

#include <string.h>

/* No struct will grow this large, so a size beyond it was never set. */
enum {
    MAX_STRUCT_BYTES = 4096
};

static brim_status read_size(const char *what, const void *callers, size_t first_size,
                             size_t *size) {
    if (!callers)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "%s must not be NULL", what);
    memcpy(size, callers, sizeof *size);
    if (*size < first_size || *size > MAX_STRUCT_BYTES)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "%s: struct_size (%zu) must be the struct's sizeof, from %zu to %d", what,
                         *size, first_size, MAX_STRUCT_BYTES);
    return BRIM_OK;
}

brim_status brim_sized_read(const char *what, const void *callers, size_t first_size, void *own,
                            size_t size) {
    size_t callers_size;
    BRIM_TRY(read_size(what, callers, first_size, &callers_size));
    for (size_t byte = size; byte < callers_size; byte++) {
        if (((const unsigned char *)callers)[byte])
            return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                             "%s: byte %zu is not zero, but Brim %s knows only the first %zu", what,
                             byte, brim_version(), size);
    }
    const size_t common = callers_size < size ? callers_size : size;
    memcpy(own, callers, common);
    memset((char *)own + common, 0, size - common);
    memcpy(own, &size, sizeof size);
    return BRIM_OK;
}

brim_status brim_sized_write(const char *what, void *callers, size_t first_size, const void *own,
                             size_t size) {
    size_t callers_size;
    BRIM_TRY(read_size(what, callers, first_size, &callers_size));
    const size_t common = callers_size < size ? callers_size : size;
    memcpy((char *)callers + sizeof size, (const char *)own + sizeof size, common - sizeof size);
    memset((char *)callers + common, 0, callers_size - common);
    return BRIM_OK;
}
