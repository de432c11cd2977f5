#include "harness.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Some tests start threads in forked children, and ask for too much memory, on purpose. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((visibility("default"))) const char *__tsan_default_options(void) {
    return "halt_on_error=1:atexit_sleep_ms=0:die_after_fork=0:allocator_may_return_null=1";
}

__attribute__((visibility("default"))) const char *__asan_default_options(void) {
    return "allocator_may_return_null=1";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

enum {
    MAX_TESTS = 256,
    EXIT_SKIPPED = 77,
};

typedef struct test {
    const char *name;
    void (*body)(void);
    bool extended;
} test;

static test tests[MAX_TESTS];
static int test_count;
static _Thread_local char context[512];

void test_register(const char *name, void (*body)(void), bool extended) {
    CHECK(test_count < MAX_TESTS);
    tests[test_count++] = (test){name, body, extended};
}

void test_context(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
}

void test_fail(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    printf("%s:%d: ", file, line);
    vprintf(format, arguments);
    printf("%s%s\n", context[0] ? "\n    in case: " : "", context);
    va_end(arguments);
    fflush(stdout);
    _exit(EXIT_FAILURE);
}

void test_skip(const char *reason) {
    fprintf(stderr, "%s\n", reason);
    _exit(EXIT_SKIPPED);
}

void test_status(const char *file, int line, const char *call, brim_status actual,
                 brim_status expected, const char *text) {
    const char *message = actual == BRIM_OK ? "" : brim_last_error();
    if (actual != expected || !strstr(message, text))
        test_fail(file, line, "%s\n    gave %s \"%s\"\n    not  %s \"%s\"", call,
                  brim_status_name(actual), message, brim_status_name(expected), text);
}

/* SplitMix64. */
uint64_t test_random(uint64_t *state) {
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

int64_t test_random_between(uint64_t *state, int64_t least, int64_t most) {
    return least + (int64_t)(test_random(state) % ((uint64_t)(most - least) + 1));
}

void *test_allocate(int64_t count, size_t element_bytes) {
    void *memory = calloc(count > 0 ? (size_t)count : 1, element_bytes);
    CHECK(memory);
    return memory;
}

/* Gives the test's exit status. */
static int run_apart(const test *chosen) {
    fflush(stdout);
    const pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        chosen->body();
        exit(EXIT_SUCCESS);
    }
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child);
    if (WIFSIGNALED(status))
        fprintf(stderr, "%s\n", strsignal(WTERMSIG(status)));
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}

static int run_named(const char *name) {
    for (int i = 0; i < test_count; i++) {
        if (strcmp(tests[i].name, name) == 0) {
            tests[i].body();
            return EXIT_SUCCESS;
        }
    }
    FAIL("there is no test called %s", name);
}

int main(int argc, char **argv) {
    setenv("XDG_CACHE_HOME", CACHE_HOME, 1); /* compiled kernels stay out of the home folder */
    const bool extended = argc > 1 && strcmp(argv[1], "--extended") == 0;
    if (argc > 1 && !extended)
        return run_named(argv[1]);
    int passed = 0;
    int failed = 0;
    for (int i = 0; i < test_count; i++) {
        if (tests[i].extended != extended)
            continue;
        const int status = run_apart(&tests[i]);
        const char *outcome = status == EXIT_SKIPPED ? "skipped" : "FAILED";
        printf("%-8s%s\n", status == EXIT_SUCCESS ? "ok" : outcome, tests[i].name);
        passed += status == EXIT_SUCCESS;
        failed += status != EXIT_SUCCESS && status != EXIT_SKIPPED;
    }
    if (failed > 0)
        return EXIT_FAILURE;
    return passed > 0 ? EXIT_SUCCESS : EXIT_SKIPPED;
}
