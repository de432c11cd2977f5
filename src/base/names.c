#include "base/names.h"

#include "base/error.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

_Static_assert(sizeof(brim_status) == sizeof(int32_t), "an enum is stored as 32 bits");

const char *brim_name_of(const name_table *table, int64_t value) {
    return value >= 0 && value < table->count ? table->names[value] : NULL;
}

bool brim_name_find(const name_table *table, const char *name, void *value) {
    for (int32_t index = 0; index < table->count; index++) {
        if (table->names[index] && strcasecmp(name, table->names[index]) == 0) {
            memcpy(value, &index, sizeof index);
            return true;
        }
    }
    return false;
}

static brim_status refuse(const name_table *table, const char *name) {
    char known[256] = "";
    for (int32_t index = 0; index < table->count; index++) {
        const size_t used = strlen(known);
        if (table->names[index])
            (void)snprintf(known + used, sizeof known - used, "%s%s", used ? ", " : "",
                           table->names[index]);
    }
    return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "%s (\"%.64s\") must be one of: %s", table->what,
                     name, known);
}

brim_status brim_name_parse(const name_table *table, const char *name, void *value) {
    if (!name || !value)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "%s: the %s must not be NULL", table->what,
                         name ? "result" : "name");
    return brim_name_find(table, name, value) ? BRIM_OK : refuse(table, name);
}
