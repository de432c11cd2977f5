#include "tune/record_file.h"

#include "base/error.h"
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LOCK_WAIT_MILLISECONDS = 10000, /* a writer that takes longer has been stopped */
};

static brim_status refuse(const char *what, const char *action, const char *path) {
    const char *cause = errno == EFBIG         ? "a file of records may have at most 64 MiB"
                        : errno == E2BIG       ? "it has over 1048576 lines, besides comments"
                        : errno == EINVAL      ? "it is not a regular file"
                        : errno == EWOULDBLOCK ? "another process has held its lock for 10 s"
                                               : strerror(errno);
    return BRIM_FAIL(errno == ENOMEM ? BRIM_ERROR_OUT_OF_MEMORY : BRIM_ERROR_DRIVER,
                     "%s: cannot %s \"%.300s\": %s", what, action, path, cause);
}

brim_status brim_record_file_read(const char *what, const char *path, bool must_exist,
                                  record_book *known, record_book **book) {
    size_t bytes = 0;
    char *source = brim_file_read(path, BOOK_MAX_BYTES, &bytes);
    *book = NULL;
    if (!source && errno == ENOENT && !must_exist)
        return BRIM_OK;
    if (source && (strncmp(source, "\xFF\xFE", 2) == 0 || strncmp(source, "\xFE\xFF", 2) == 0)) {
        free(source);
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "%s: \"%.300s\" is in UTF-16; save it as UTF-8", what, path);
    }
    if (source && known && known->source_bytes == bytes && !memcmp(known->source, source, bytes)) {
        free(source);
        *book = brim_book_retain(known);
        return BRIM_OK;
    }
    *book = brim_book_create(source, bytes);
    return *book ? BRIM_OK : refuse(what, "read", path);
}

brim_status brim_record_file_check(const char *what, const char *path, const record_book *book) {
    if (!brim_book_is_for_records(book))
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "%s: \"%.300s\" holds something other than records, so none are added",
                         what, path);
    char *target = realpath(path, NULL);
    char *copy = target ? target : strdup(path);
    const bool writable =
        copy && (!target || access(target, W_OK) == 0) && access(dirname(copy), W_OK) == 0;
    const brim_status status = writable ? BRIM_OK : refuse(what, "write", path);
    free(copy);
    return status;
}

/* A writer replaces the file, so a lock counts only if the path still leads to what was locked. */
static int lock_file(const char *path, struct stat *locked) {
    for (int waited = 0; waited < LOCK_WAIT_MILLISECONDS; waited++) {
        const int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
        if (descriptor < 0)
            return -1;
        struct stat named;
        const bool has_lock = flock(descriptor, LOCK_EX | LOCK_NB) == 0;
        const int cause = errno;
        if (has_lock && fstat(descriptor, locked) == 0 && stat(path, &named) == 0 &&
            named.st_dev == locked->st_dev && named.st_ino == locked->st_ino)
            return descriptor;
        (void)close(descriptor);
        errno = cause;
        if (!has_lock && cause != EWOULDBLOCK)
            return -1;
        (void)usleep(1000);
    }
    errno = EWOULDBLOCK;
    return -1;
}

static bool write_draft(int descriptor, mode_t mode, const record_book *book) {
    errno = ENOSPC; /* a short write sets none */
    return write(descriptor, book->source, book->source_bytes) == (ssize_t)book->source_bytes &&
           fchmod(descriptor, mode & 0777) == 0 && fsync(descriptor) == 0;
}

/*
 * Gives the new file, locked, or -1. The old one's lock makes one name enough for the draft, so
 * writers that are killed leave at most one behind.
 */
static int replace_file(const char *path, mode_t mode, const record_book *book) {
    char *target = realpath(path, NULL);
    char *draft = NULL;
    int descriptor = -1;
    if (target && asprintf(&draft, "%s.brim-draft", target) >= 0) {
        (void)unlink(draft);
        descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (descriptor >= 0 && !(flock(descriptor, LOCK_EX | LOCK_NB) == 0 &&
                                 write_draft(descriptor, mode, book) && !rename(draft, target))) {
            const int cause = errno;
            (void)close(descriptor);
            (void)unlink(draft);
            descriptor = -1;
            errno = cause;
        }
        free(draft);
    }
    free(target);
    return descriptor;
}

/* Closing is not enough: a child that was forked meanwhile shares the lock. */
static void unlock_file(int descriptor) {
    (void)flock(descriptor, LOCK_UN);
    (void)close(descriptor);
}

brim_status brim_record_file_add(const char *path, record_book *known, const record_text *line,
                                 void (*saved)(record_book *book, void *context), void *context) {
    struct stat locked;
    const int old_file = lock_file(path, &locked);
    if (old_file < 0)
        return refuse("records", "write", path);
    record_book *old = NULL;
    brim_status status = brim_record_file_read("records", path, true, known, &old);
    if (status == BRIM_OK)
        status = brim_record_file_check("records", path, old);
    record_book *book = status == BRIM_OK ? brim_book_with(old, line) : NULL;
    const int new_file = book ? replace_file(path, locked.st_mode, book) : -1;
    if (new_file >= 0) {
        saved(book, context);
        unlock_file(new_file);
    } else if (status == BRIM_OK) {
        status = refuse("records", "write", path);
        brim_book_release(book);
    }
    brim_book_release(old);
    unlock_file(old_file);
    return status;
}
