/* Element types. */
#ifndef BRIM_TYPES_H
#define BRIM_TYPES_H

#include <brim/status.h>

typedef enum brim_type {
    BRIM_TYPE_NONE = 0,
    BRIM_TYPE_FP16 = 1,
    BRIM_TYPE_BF16 = 2,
    BRIM_TYPE_FP32 = 3,
    BRIM_TYPE_FP64 = 4,
} brim_type;

/* The size of one element; 0 for a value that is no type. */
BRIM_API int32_t brim_type_bytes(brim_type type);

/* "fp16", "bf16", "fp32" or "fp64"; NULL for a value that is no type. */
BRIM_API const char *brim_type_name(brim_type type);
BRIM_API brim_status brim_type_from_name(const char *name, brim_type *type);

#endif
