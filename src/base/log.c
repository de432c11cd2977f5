#include "base/log.h"

#include "base/settings.h"

#include <stdarg.h>
#include <stdio.h>

void brim_log(const char *format, ...) {
    if (!brim_settings()->log)
        return;
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "brim: %s\n", line);
}
