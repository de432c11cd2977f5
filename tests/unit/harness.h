/*
 * A small test harness. Each test runs in a process of its own, so it may set BRIM_* variables
 * before its first call, and a failed check or a crash ends that test alone.
 *
 *     test_x               runs every TEST
 *     test_x --extended    runs every EXTENDED_TEST
 *     test_x NAME          runs one test in this process, for a debugger
 */
#ifndef BRIM_TESTS_HARNESS_H
#define BRIM_TESTS_HARNESS_H

#include <brim/status.h>
#include <stdbool.h>

#if defined __has_feature && !defined __SANITIZE_ADDRESS__ /* as Clang does not define it */
#if __has_feature(address_sanitizer)
#define __SANITIZE_ADDRESS__ 1
#endif
#endif

#define TEST(name) REGISTERED_TEST(name, false)
#define EXTENDED_TEST(name) REGISTERED_TEST(name, true)

#define REGISTERED_TEST(name, extended)                                                            \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void register_##name(void) {                               \
        test_register(#name, name, extended);                                                      \
    }                                                                                              \
    static void name(void)

#define FAIL(...) test_fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))
#define CHECK_EQUAL(actual, expected)                                                              \
    test_equal(__FILE__, __LINE__, #actual, (int64_t)(actual), (int64_t)(expected))
#define CHECK_OK(call) test_status(__FILE__, __LINE__, #call, (call), BRIM_OK, "")

/* The call fails with this status, and its message holds this text. */
#define CHECK_FAILS(call, status, text) test_status(__FILE__, __LINE__, #call, (call), status, text)

/* Names the case in hand; it is printed if a check fails. */
void test_context(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Ends the test as skipped. The reason says how to get what is missing. */
_Noreturn void test_skip(const char *reason);

/* A seeded stream of numbers, and one from `least` to `most`, both included. */
uint64_t test_random(uint64_t *state);
int64_t test_random_between(uint64_t *state, int64_t least, int64_t most);

/* Zeroed memory, never NULL, to be freed with free(). */
void *test_allocate(int64_t count, size_t element_bytes) __attribute__((returns_nonnull));

void test_register(const char *name, void (*body)(void), bool extended);
_Noreturn void test_fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void test_status(const char *file, int line, const char *call, brim_status actual,
                 brim_status expected, const char *text);

static inline void test_equal(const char *file, int line, const char *expression, int64_t actual,
                              int64_t expected) {
    if (actual != expected)
        test_fail(file, line, "%s is %lld, not %lld", expression, (long long)actual,
                  (long long)expected);
}

#endif
