/* The BRIM_* environment variables. They are read once, when the library first needs one. */
#ifndef BRIM_SETTINGS_H
#define BRIM_SETTINGS_H

#include <brim/status.h>

typedef struct brim_setting_info {
    size_t struct_size;
    const char *name;
    const char *value;   /* as found in the environment; NULL if unset */
    const char *accepts; /* the values allowed, in words */
    const char *meaning;
} brim_setting_info;

BRIM_API int32_t brim_setting_count(void);
BRIM_API brim_status brim_setting_get_info(int32_t index, brim_setting_info *info);

/* BRIM_ERROR_SETTING if any variable has a bad value. Opening a device checks the same. */
BRIM_API brim_status brim_settings_check(void);

#endif
