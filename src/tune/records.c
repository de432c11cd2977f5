#include "tune/records.h"

#include "base/error.h"
#include "base/log.h"
#include "runtime/device.h"
#include "tools/variables.h"
#include "tune/record_file.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

atomic_llong brim_records_generation;

/* It is never held over a file or a wait. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static records_state state;

static void lock_records(void) {
    pthread_mutex_lock(&lock);
}

void brim_records_unlock(void) {
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void guard_forks(void) {
    pthread_atfork(lock_records, brim_records_unlock, brim_records_unlock);
}

const records_state *brim_records_lock(void) {
    lock_records();
    return &state;
}

record_book *brim_records_borrow(void) {
    record_book *book = brim_book_retain(brim_records_lock()->book);
    brim_records_unlock();
    return book;
}

static void replace_book(record_book *book) {
    if (book || state.book)
        atomic_fetch_add(&brim_records_generation, 1);
    brim_book_release(state.book);
    state.book = book;
}

/* The program may change its folder later. */
static char *absolute_path(const char *path) {
    if (*path == '/')
        return strdup(path);
    char *folder = getcwd(NULL, 0);
    char *whole = NULL;
    if (!folder || asprintf(&whole, "%s/%s", folder, path) < 0)
        whole = NULL;
    free(folder);
    return whole;
}

brim_status brim_records_open(const char *what, const char *path, bool read_only, bool will_write) {
    record_book *book = NULL;
    if (path)
        BRIM_TRY(brim_record_file_read(what, path, read_only, NULL, &book));
    brim_status status = path && will_write ? brim_record_file_check(what, path, book) : BRIM_OK;
    char *kept_path = path && status == BRIM_OK ? absolute_path(path) : NULL;
    if (path && status == BRIM_OK && !kept_path)
        status = BRIM_FAIL(errno == ENOMEM ? BRIM_ERROR_OUT_OF_MEMORY : BRIM_ERROR_DRIVER,
                           "%s: cannot tell where \"%.300s\" is: %s", what, path, strerror(errno));
    if (status != BRIM_OK) {
        brim_book_release(book);
        return status;
    }
    for (size_t i = 0; book && i < book->entry_count; i++)
        if (*book->entries[i].record.fault)
            brim_log("%s:%" PRId64 ": %s", path, book->entries[i].line,
                     book->entries[i].record.fault);
    if (path)
        brim_log("read %zu records from %s", book ? book->sorted_count : 0, path);
    lock_records();
    replace_book(book);
    free(state.path);
    state.path = kept_path;
    state.read_only = read_only;
    state.opening++;
    brim_records_unlock();
    return BRIM_OK;
}

/* A copy that outlives the lock. Free its path. */
static brim_status look(records_state *seen) {
    *seen = *brim_records_lock();
    const bool has_path = seen->path != NULL;
    seen->path = has_path ? strdup(seen->path) : NULL;
    brim_records_unlock();
    return has_path && !seen->path
               ? BRIM_FAIL(BRIM_ERROR_OUT_OF_MEMORY, "records: out of host memory")
               : BRIM_OK;
}

brim_status brim_records_check_file(const char *what) {
    records_state seen;
    BRIM_TRY(look(&seen));
    record_book *book = brim_records_borrow();
    const brim_status status =
        seen.path && !seen.read_only ? brim_record_file_check(what, seen.path, book) : BRIM_OK;
    brim_book_release(book);
    free(seen.path);
    return status;
}

static void adopt(record_book *book, void *opening) {
    if (brim_records_lock()->opening == *(const uint32_t *)opening)
        replace_book(book);
    else
        brim_book_release(book);
    brim_records_unlock();
}

static brim_status keep_in_memory(const record_text *line) {
    const bool read_only = brim_records_lock()->read_only;
    record_book *book = read_only ? NULL : brim_book_with(state.book, line);
    const bool is_full = !book && errno != ENOMEM;
    if (book)
        replace_book(book);
    brim_records_unlock();
    if (read_only)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "records: they are read-only");
    return book ? BRIM_OK
                : BRIM_FAIL(BRIM_ERROR_OUT_OF_MEMORY, "records: %s",
                            is_full ? "they may take at most 64 MiB" : "out of host memory");
}

brim_status brim_records_save(record_text *line) {
    brim_record_finish(line);
    if (line->overflowed)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "records: one must have fewer than %d bytes",
                         RECORD_MAX_BYTES);
    records_state seen;
    BRIM_TRY(look(&seen));
    record_book *known = brim_records_borrow();
    const brim_status status =
        seen.path && !seen.read_only
            ? brim_record_file_add(seen.path, known, line, adopt, &seen.opening)
            : keep_in_memory(line);
    brim_book_release(known);
    free(seen.path);
    if (status == BRIM_OK)
        brim_log("tuned: %s", line->data);
    return status;
}

void brim_records_save_quietly(record_text *line) {
    if (brim_records_save(line) == BRIM_OK)
        return;
    brim_log("%s", brim_last_error());
    if (!line->overflowed)
        (void)keep_in_memory(line);
}

bool brim_record_fits_device(const record *parsed, const brim_device *device,
                             const char *model_field, const char *units_field, char *reason,
                             size_t capacity) {
    char model[512];
    int64_t units = 0;
    int64_t budget = 0;
    record_text own;
    brim_record_start(&own, "");
    brim_record_add_word(&own, brim_value_of_text(device->info.model).string);
    if (brim_record_get(parsed, RECORD_PROBLEM, model_field, model, sizeof model) &&
        strcmp(model, own.data) != 0) {
        (void)snprintf(reason, capacity, "stale: it is for %s, and this device is %.512s", model,
                       own.data);
        return false;
    }
    (void)brim_record_get_integer(parsed, RECORD_PROBLEM, "budget", &budget);
    if (brim_record_get_integer(parsed, RECORD_PROBLEM, units_field, &units) &&
        (budget ? units >= device->info.compute_units : units != device->info.compute_units)) {
        (void)snprintf(reason, capacity,
                       "stale: it is for %" PRId64 " compute units, and this device has %d", units,
                       device->info.compute_units);
        return false;
    }
    return true;
}
