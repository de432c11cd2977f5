#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Room for the start of a compiler's log. */
enum {
    MESSAGE_BYTES = 8192
};

static _Thread_local char message[MESSAGE_BYTES];

void brim_set_error(const char *format, ...) {
    /* Formatted apart, so that a new message may quote brim_last_error(). */
    char text[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
}

const char *brim_last_error(void) {
    return message;
}

const char *brim_status_name(brim_status status) {
    switch (status) {
    case BRIM_OK:
        return "ok";
    case BRIM_ERROR_INVALID_ARGUMENT:
        return "invalid argument";
    case BRIM_ERROR_UNSUPPORTED:
        return "unsupported";
    case BRIM_ERROR_NO_SOLUTION:
        return "no solution";
    case BRIM_ERROR_WORKSPACE:
        return "bad workspace";
    case BRIM_ERROR_NO_DEVICE:
        return "no device";
    case BRIM_ERROR_OUT_OF_MEMORY:
        return "out of memory";
    case BRIM_ERROR_DRIVER:
        return "driver error";
    case BRIM_ERROR_SETTING:
        return "bad setting";
    case BRIM_ERROR_COMPILE:
        return "compile error";
    }
    return "unknown status";
}
