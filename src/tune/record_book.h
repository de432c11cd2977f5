/* The text of a file of records, parsed. A book never changes; saving a record makes another. */
#ifndef BRIM_TUNE_RECORD_BOOK_H
#define BRIM_TUNE_RECORD_BOOK_H

#include "tune/record_line.h"

#include <stdatomic.h>

enum {
    BOOK_MAX_BYTES = 64 << 20
};

typedef struct book_entry {
    record record;
    int64_t line;
    int64_t superseded_by; /* a later line with the same problem, or 0 */
    size_t begin;          /* its bytes in the source, without the line's ending */
    size_t end;
} book_entry;

typedef struct record_book {
    atomic_int references;
    char *source;
    size_t source_bytes;
    char *texts;
    book_entry *entries; /* in the order of the source */
    size_t entry_count;
    book_entry **sorted; /* those with no fault that are not superseded, by their problems */
    size_t sorted_count;
} record_book;

/* Takes over `source`, which has a NUL after its bytes. NULL if that is, or if memory is short. */
record_book *brim_book_create(char *source, size_t bytes);

/* NULL is an empty book in all of these. */
record_book *brim_book_retain(record_book *book);
void brim_book_release(record_book *book);

/* The place in `sorted` of the first record that starts with this text, and how many do. */
size_t brim_book_find(const record_book *book, const char *start, size_t *count);

/* Whether any line shows that it was meant for records, or else none holds anything. */
bool brim_book_is_for_records(const record_book *book);

/*
 * Another book with this line in the place of any for its problem. Every other byte is kept. NULL,
 * with errno set, if it would be too large or memory is short.
 */
record_book *brim_book_with(const record_book *book, const record_text *line);

#endif
