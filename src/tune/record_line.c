#include "tune/record_line.h"

#include "base/hash.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define CHECK_FIELD " check="

enum {
    CHECK_DIGITS = 8
};

/* The C library hands out its one built-in C locale, so this cannot fail. */
static locale_t enter_c_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_c_locale(locale_t before) {
    freelocale(uselocale(before));
}

void brim_record_start(record_text *text, const char *start) {
    text->length = 0;
    text->overflowed = false;
    brim_record_add(text, "%s", start);
}

void brim_record_add(record_text *text, const char *format, ...) {
    const size_t room = sizeof text->data - text->length;
    const locale_t before = enter_c_locale();
    va_list arguments;
    va_start(arguments, format);
    const size_t added = (size_t)vsnprintf(text->data + text->length, room, format, arguments);
    va_end(arguments);
    leave_c_locale(before);
    text->overflowed = text->overflowed || added >= room;
    text->length += added < room ? added : room - 1;
}

void brim_record_add_word(record_text *text, const char *word) {
    if (*word && !word[strspn(word, LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "_.:+-~")]) {
        brim_record_add(text, "%s", word);
        return;
    }
    brim_record_add(text, "\"");
    for (const unsigned char *at = (const unsigned char *)word; *at; at++) {
        if (*at < ' ' || *at > '~' || *at == '"' || *at == '\\')
            brim_record_add(text, "\\x%02x", *at);
        else
            brim_record_add(text, "%c", *at);
    }
    brim_record_add(text, "\"");
}

static uint32_t checksum(const char *text, size_t length) {
    const uint64_t hash = hash_bytes(HASH_START, text, length);
    return (uint32_t)(hash ^ hash >> 32);
}

void brim_record_finish(record_text *text) {
    brim_record_add(text, CHECK_FIELD "%08" PRIx32, checksum(text->data, text->length));
}

/* The end of the word that starts here: the first such character that is not in quotes. */
static const char *word_end(const char *at, char separator) {
    for (bool quoted = false; *at && (quoted || (*at != separator && *at != ' ')); at++)
        quoted ^= *at == '"';
    return at;
}

static size_t squeeze_blanks(const char *line, size_t length, char *text) {
    size_t used = 0;
    bool quoted = false;
    for (const char *at = line; at < line + length; at++) {
        quoted ^= *at == '"';
        if (quoted || (*at != ' ' && *at != '\t'))
            text[used++] = *at ? *at : '?';
        else if (used > 0 && text[used - 1] != ' ')
            text[used++] = ' ';
    }
    used -= used > 0 && text[used - 1] == ' ';
    text[used] = '\0';
    return used;
}

bool brim_record_has_kind(const char *text) {
    const char *slash = text + strspn(text, LETTERS "-");
    return slash > text && *slash == '/' && strspn(slash + 1, DIGITS) > 0 &&
           slash[1 + strspn(slash + 1, DIGITS)] == ' ';
}

static bool is_word(const char *start, const char *end, const char *word) {
    return (size_t)(end - start) == strlen(word) && memcmp(start, word, strlen(word)) == 0;
}

static bool find_parts(record *parsed, size_t length) {
    static const char *const marks[] = {RECORD_SOLUTION_MARK, RECORD_EVIDENCE_MARK};
    int part = 0;
    for (const char *at = word_end(parsed->text, ' '), *end; *at && part < 2; at = end) {
        end = word_end(at + 1, ' ');
        if (is_word(at, end, marks[part]))
            parsed->part_ends[part++] = (size_t)(at - parsed->text);
    }
    parsed->part_ends[RECORD_EVIDENCE] = length;
    return part == 2;
}

#define FAULT(...) ((void)snprintf(parsed->fault, sizeof parsed->fault, __VA_ARGS__))

static void examine(record *parsed, size_t length) {
    const char *text = parsed->text;
    const char *kind_end = word_end(text, ' ');
    const size_t check_bytes = strlen(CHECK_FIELD) + CHECK_DIGITS;
    const size_t body = length > check_bytes ? length - check_bytes : 0;
    char expected[CHECK_DIGITS + 1];
    (void)snprintf(expected, sizeof expected, "%08" PRIx32, checksum(text, body));
    if (!brim_record_has_kind(text))
        FAULT("damaged: it does not start with a kind and version, such as " RECORD_KIND_GEMM);
    else if (!is_word(text, kind_end, RECORD_KIND_GEMM) &&
             !is_word(text, kind_end, RECORD_KIND_VALUES))
        FAULT("unknown: this release does not read records of this kind and version");
    else if (length >= RECORD_MAX_BYTES)
        FAULT("damaged: a record has fewer than %d bytes", RECORD_MAX_BYTES);
    else if (strncmp(text + body, CHECK_FIELD, strlen(CHECK_FIELD)) != 0)
        FAULT("damaged: it does not end in its checksum, so it may be cut short");
    else if (strcmp(text + length - CHECK_DIGITS, expected) != 0)
        FAULT("damaged: it has been changed, and its checksum would now be %s", expected);
    else if (!find_parts(parsed, body))
        FAULT("damaged: it needs a problem, then -> and a solution, then ; and evidence");
}

bool brim_record_parse(const char *line, size_t length, char *text, record *parsed) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    const size_t skipped = length >= 3 && memcmp(line, byte_order_mark, 3) == 0 ? 3 : 0;
    length = squeeze_blanks(line + skipped, length - skipped, text);
    *parsed = (record){.text = text};
    if (length == 0 || *text == '#')
        return false;
    examine(parsed, length);
    return true;
}

bool brim_record_get(const record *parsed, record_part part, const char *name, char *value,
                     size_t capacity) {
    const char *at = parsed->text + (part == RECORD_PROBLEM ? 0 : parsed->part_ends[part - 1] + 1);
    for (const char *end; at < parsed->text + parsed->part_ends[part]; at = end + 1) {
        const char *equals = word_end(at, '=');
        end = word_end(at, ' ');
        if (equals == end || !is_word(at, equals, name))
            continue;
        const size_t length = (size_t)(end - equals - 1);
        if (length >= capacity)
            return false;
        memcpy(value, equals + 1, length);
        value[length] = '\0';
        return true;
    }
    return false;
}

bool brim_record_get_integer(const record *parsed, record_part part, const char *name,
                             int64_t *value) {
    char text[32];
    char *end = NULL;
    if (!brim_record_get(parsed, part, name, text, sizeof text))
        return false;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return end > text && !*end && errno == 0;
}

bool brim_record_get_real(const record *parsed, record_part part, const char *name, double *value) {
    char text[64];
    char *end = NULL;
    if (!brim_record_get(parsed, part, name, text, sizeof text))
        return false;
    const locale_t before = enter_c_locale();
    *value = strtod(text, &end);
    leave_c_locale(before);
    return end > text && !*end;
}
