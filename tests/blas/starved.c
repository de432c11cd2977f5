/*
 * Multiplies with only so much address space left, then with plenty, and checks both results.
 *
 *     starved KIBIBYTES MODE
 *
 * Before the shortage, Brim has done nothing ("cold"), opened its device ("open"), or multiplied
 * ("warm"). "overlap" is like "open", with one more call that works in place.
 */
#include <brim/device.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);

enum {
    M = 9,
    N = 7,
    K = 40000
};

static double a[K][M], b[N][K], c[N][M];

static void multiply(int m, int n, int k, const double *left, double *result) {
    dgemm_("N", "N", &m, &n, &k, &(double){2}, left, &(int){M}, *b, &(int){K}, &(double){3}, result,
           &(int){M});
}

static int wrong_elements(void) {
    for (int j = 0; j < N; j++)
        for (int i = 0; i < M; i++)
            c[j][i] = i - j;
    multiply(M, N, K, *a, *c);
    int wrong = 0;
    for (int j = 0; j < N; j++) {
        for (int i = 0; i < M; i++) {
            double sum = 0;
            for (int step = 0; step < K; step++)
                sum += a[step][i] * b[j][step];
            wrong += c[j][i] != 2 * sum + 3 * (i - j);
        }
    }
    return wrong;
}

/* The limit applies to the stack too. */
__attribute__((noinline)) static void grow_stack(void) {
    volatile char pages[1 << 20];
    for (size_t index = 0; index < sizeof pages; index += 1024)
        pages[index] = 0;
}

/* Takes every byte there is, then lets the reserve go. */
static void leave_only(size_t bytes, struct rlimit limit) {
    static void *volatile taken;
    grow_stack();
    void *reserve = bytes ? mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : NULL;
    limit.rlim_cur = 256 << 20;
    if (reserve == MAP_FAILED || setrlimit(RLIMIT_AS, &limit) != 0)
        exit(2);
    for (size_t size = limit.rlim_cur; size > 0; size -= size > 2048 ? size / 2 : 8)
        while ((taken = malloc(size))) {
        }
    while (mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) {
    }
    if (reserve)
        munmap(reserve, bytes);
}

int main(int count, char **arguments) {
    struct rlimit plenty;
    if (count != 3 || getrlimit(RLIMIT_AS, &plenty) != 0)
        return 2;
    const char *mode = arguments[2];
    for (int step = 0; step < K; step++) {
        for (int i = 0; i < M; i++)
            a[step][i] = rand() % 7 - 3;
        for (int j = 0; j < N; j++)
            b[j][step] = rand() % 7 - 3;
    }

    brim_device *device = NULL;
    if (strcmp(mode, "cold") != 0 && brim_device_open("cpu", &device) != BRIM_OK)
        return 2;
    if (strcmp(mode, "warm") == 0)
        multiply(M, N, 200, *a, *c);
    leave_only((size_t)atol(arguments[1]) << 10, plenty);
    if (strcmp(mode, "overlap") == 0)
        multiply(M, N, N, *c, *c);
    int wrong = wrong_elements();

    setrlimit(RLIMIT_AS, &plenty);
    fputs("memory is back\n", stderr);
    wrong += wrong_elements();
    printf("%d wrong elements\n", wrong);
    return wrong != 0;
}
