/* The names of an enum's values, in both directions. */
#ifndef BRIM_BASE_NAMES_H
#define BRIM_BASE_NAMES_H

#include <brim/status.h>
#include <stdbool.h>

typedef struct name_table {
    const char *what;         /* "schedule" */
    const char *const *names; /* indexed by value; NULL where a value has none */
    int32_t count;
} name_table;

/* At file scope: `static const name_table types = NAME_TABLE("type", [1] = "fp16", ...);` */
#define NAME_TABLE(what, ...)                                                                      \
    {                                                                                              \
        (what), (const char *const[]){__VA_ARGS__},                                                \
            (int32_t)(sizeof((const char *const[]){__VA_ARGS__}) / sizeof(const char *))           \
    }

/* NULL for a value with no name. */
const char *brim_name_of(const name_table *table, int64_t value);

/* Writes the value of `name`, in either case, to the enum that `value` points to, if it has one. */
bool brim_name_find(const name_table *table, const char *name, void *value);

/* The same for the API: NULL is an error, and so is an unknown name, which lists the known ones. */
brim_status brim_name_parse(const name_table *table, const char *name, void *value);

#endif
