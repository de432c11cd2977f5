/* Whole files. These leave the cause of a failure in errno, and set no message. */
#ifndef BRIM_BASE_FILES_H
#define BRIM_BASE_FILES_H

#include <stdbool.h>
#include <stddef.h>

/* A regular file's contents and a NUL after them, to be freed; NULL on failure. */
char *brim_file_read(const char *path, size_t limit_bytes, size_t *bytes);

/*
 * Replaces a file at once, so that a reader sees all of the old one or all of the new. It makes any
 * folders that are missing, for this user alone. Meanwhile the data is in PATH.XXXXXX.
 */
bool brim_file_replace(const char *path, const void *data, size_t bytes);

#endif
