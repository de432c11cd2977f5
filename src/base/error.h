/* Reporting errors inside the library. */
#ifndef BRIM_BASE_ERROR_H
#define BRIM_BASE_ERROR_H

#include <brim/status.h>

/* Sets this thread's message. A good one: "gemm: m (-1) must not be negative". */
void brim_set_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Sets the message and gives `status`: `return BRIM_FAIL(BRIM_ERROR_..., "...", ...);` */
#define BRIM_FAIL(status, ...) (brim_set_error(__VA_ARGS__), (status))

/* Returns from the caller if the call fails. */
#define BRIM_TRY(call)                                                                             \
    do {                                                                                           \
        const brim_status status_of_call = (call);                                                 \
        if (status_of_call != BRIM_OK)                                                             \
            return status_of_call;                                                                 \
    } while (0)

#endif
