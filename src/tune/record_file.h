/* The file of records, which any threads and processes may write at once. */
#ifndef BRIM_TUNE_RECORD_FILE_H
#define BRIM_TUNE_RECORD_FILE_H

#include "tune/record_book.h"

#include <brim/status.h>

/*
 * Unless it must exist, a file that is missing gives no book. `what` starts the message. If the
 * file has the text of the `known` book, which may be NULL, that is shared rather than parsed
 * again.
 */
brim_status brim_record_file_read(const char *what, const char *path, bool must_exist,
                                  record_book *known, record_book **book);

/* Finds out, without touching it, whether a file with this book may be written. */
brim_status brim_record_file_check(const char *what, const char *path, const record_book *book);

/* Adds a line to the file as it now is. `saved` gets the new book before any other writer's. */
brim_status brim_record_file_add(const char *path, record_book *known, const record_text *line,
                                 void (*saved)(record_book *book, void *context), void *context);

#endif
