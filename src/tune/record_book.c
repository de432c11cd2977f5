#include "tune/record_book.h"

#include "base/text_stream.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEADING "# Brim tuning records"

/* The largest file has room for fewer records. Without it, short lines could take gigabytes. */
enum {
    MAX_ENTRIES = 1 << 20
};

/* The mark after each problem is compared too, so the order is that of the whole lines. */
static int compare_problems(const record *a, const record *b) {
    const size_t a_end = a->part_ends[RECORD_PROBLEM];
    const size_t b_end = b->part_ends[RECORD_PROBLEM];
    const size_t mark_bytes = strlen(RECORD_SOLUTION_MARK " ");
    return memcmp(a->text, b->text, (a_end < b_end ? a_end : b_end) + mark_bytes);
}

static int compare_entries(const void *left, const void *right) {
    const book_entry *a = *(book_entry *const *)left;
    const book_entry *b = *(book_entry *const *)right;
    const int order = compare_problems(&a->record, &b->record);
    return order ? order : (a->line > b->line) - (a->line < b->line);
}

static bool read_lines(record_book *book) {
    size_t capacity = 0;
    int64_t line = 1;
    for (size_t begin = 0, end; begin < book->source_bytes; line++) {
        for (end = begin; end < book->source_bytes; end++)
            if (book->source[end] == '\n' || book->source[end] == '\r')
                break;
        if (book->entry_count == capacity) {
            capacity = 2 * capacity + 64;
            book_entry *grown = reallocarray(book->entries, capacity, sizeof *grown);
            if (!grown)
                return false;
            book->entries = grown;
        }
        book_entry *entry = &book->entries[book->entry_count];
        *entry = (book_entry){.line = line, .begin = begin, .end = end};
        book->entry_count += brim_record_parse(book->source + begin, end - begin,
                                               book->texts + begin, &entry->record);
        if (book->entry_count > MAX_ENTRIES) {
            errno = E2BIG;
            return false;
        }
        begin = end + 1 + (book->source[end] == '\r' && book->source[end + 1] == '\n');
    }
    return true;
}

static void sort_entries(record_book *book) {
    size_t count = 0;
    for (size_t i = 0; i < book->entry_count; i++)
        if (!*book->entries[i].record.fault)
            book->sorted[count++] = &book->entries[i];
    qsort((void *)book->sorted, count, sizeof(book_entry *), compare_entries);
    for (size_t i = 0; i < count; i++) {
        book_entry *entry = book->sorted[i];
        if (i + 1 < count && compare_problems(&entry->record, &book->sorted[i + 1]->record) == 0)
            entry->superseded_by = book->sorted[i + 1]->line;
        else
            book->sorted[book->sorted_count++] = entry;
    }
}

record_book *brim_book_create(char *source, size_t bytes) {
    record_book *book = source ? calloc(1, sizeof *book) : NULL;
    if (!book) {
        free(source);
        return NULL;
    }
    atomic_init(&book->references, 1);
    book->source = source;
    book->source_bytes = bytes;
    book->texts = malloc(bytes + 1);
    if (book->texts && read_lines(book))
        book->sorted = (book_entry **)calloc(book->entry_count + 1, sizeof(book_entry *));
    if (!book->sorted) {
        brim_book_release(book);
        return NULL;
    }
    sort_entries(book);
    return book;
}

record_book *brim_book_retain(record_book *book) {
    if (book)
        atomic_fetch_add(&book->references, 1);
    return book;
}

void brim_book_release(record_book *book) {
    if (!book || atomic_fetch_sub(&book->references, 1) > 1)
        return;
    free((void *)book->sorted);
    free(book->entries);
    free(book->texts);
    free(book->source);
    free(book);
}

size_t brim_book_find(const record_book *book, const char *start, size_t *count) {
    const size_t length = strlen(start);
    const size_t all = book ? book->sorted_count : 0;
    size_t first = 0;
    for (size_t past = all; first < past;) {
        const size_t middle = first + (past - first) / 2;
        if (strncmp(book->sorted[middle]->record.text, start, length) < 0)
            first = middle + 1;
        else
            past = middle;
    }
    for (*count = 0; first + *count < all; ++*count)
        if (strncmp(book->sorted[first + *count]->record.text, start, length) != 0)
            break;
    return first;
}

bool brim_book_is_for_records(const record_book *book) {
    if (!book || book->entry_count == 0 || strstr(book->source, HEADING))
        return true;
    for (size_t i = 0; i < book->entry_count; i++)
        if (brim_record_has_kind(book->entries[i].record.text))
            return true;
    return false;
}

/* The record that a new one replaces, or else the first that should come after it; or NULL. */
static const book_entry *find_place(const record_book *book, const record *added) {
    const book_entry *after = NULL;
    for (size_t i = 0; book && i < book->entry_count; i++) {
        const book_entry *entry = &book->entries[i];
        if (*entry->record.fault || entry->superseded_by)
            continue;
        const int order = compare_problems(&entry->record, added);
        if (order == 0)
            return entry;
        if (order > 0 && !after)
            after = entry;
    }
    return after;
}

record_book *brim_book_with(const record_book *book, const record_text *line) {
    char text[RECORD_MAX_BYTES];
    record added;
    brim_record_parse(line->data, line->length, text, &added);
    const bool is_new = !book || book->source_bytes == 0;
    const char *old = is_new ? HEADING "\n" : book->source;
    const size_t old_bytes = is_new ? strlen(old) : book->source_bytes;
    const char *ending = strstr(old, "\r\n") ? "\r\n" : "\n";
    const book_entry *place = find_place(book, &added);
    const bool replaces = place && compare_problems(&place->record, &added) == 0;
    const size_t cut = place ? place->begin : old_bytes;
    const size_t rest = replaces ? place->end : cut;
    if (cut + line->length + strlen(ending) * 2 + old_bytes - rest > BOOK_MAX_BYTES) {
        errno = EFBIG;
        return NULL;
    }

    text_stream stream;
    if (!brim_text_stream_open(&stream))
        return NULL;
    (void)fwrite(old, 1, cut, stream.file);
    const bool starts_a_line = cut == 0 || old[cut - 1] == '\n' || old[cut - 1] == '\r';
    (void)fprintf(stream.file, "%s%s%s", starts_a_line ? "" : ending, line->data,
                  replaces ? "" : ending);
    (void)fwrite(old + rest, 1, old_bytes - rest, stream.file);
    char *source = brim_text_stream_close(&stream);
    return brim_book_create(source, stream.bytes);
}
