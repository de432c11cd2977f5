/* What every public header shares: the version, linkage, and the rule for structs. */
#ifndef BRIM_API_H
#define BRIM_API_H

#include <stddef.h>
#include <stdint.h>

#define BRIM_VERSION_MAJOR 0
#define BRIM_VERSION_MINOR 1
#define BRIM_VERSION_PATCH 0

#ifdef __cplusplus
#define BRIM_API extern "C" __attribute__((visibility("default")))
#else
#define BRIM_API __attribute__((visibility("default")))
#endif

/*
 * A struct that starts with `struct_size` grows at its end in later releases. Set that field to the
 * struct's sizeof, for inputs and outputs alike, and leave the fields you do not need zero.
 */

/* The version of the loaded library, as "major.minor.patch". */
BRIM_API const char *brim_version(void);

#endif
