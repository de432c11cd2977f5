/*
 * Brim as the local GEMM under ScaLAPACK. `make pdgemm` runs this on four MPI ranks, with
 * libbrim_blas.so preloaded. The product is plain ScaLAPACK; only the checks know of Brim.
 */
#include <brim/device.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* ScaLAPACK installs no headers. */
void Cblacs_pinfo(int *rank, int *ranks);
void Cblacs_get(int context, int what, int *value);
void Cblacs_gridinit(int *context, const char *order, int rows, int columns);
void Cblacs_gridinfo(int context, int *rows, int *columns, int *row, int *column);
void Cblacs_gridexit(int context);
void Cblacs_exit(int keep_mpi);
void Cigsum2d(int context, const char *scope, const char *topology, int rows, int columns,
              int *values, int ld, int to_row, int to_column);
int numroc_(const int *size, const int *block, const int *place, const int *first,
            const int *places);
void descinit_(int *descriptor, const int *rows, const int *columns, const int *row_block,
               const int *column_block, const int *first_row, const int *first_column,
               const int *context, const int *ld, int *info);
void pdgemm_(const char *transpose_a, const char *transpose_b, const int *m, const int *n,
             const int *k, const double *alpha, const double *a, const int *a_row,
             const int *a_column, const int *a_descriptor, const double *b, const int *b_row,
             const int *b_column, const int *b_descriptor, const double *beta, double *c,
             const int *c_row, const int *c_column, const int *c_descriptor);

enum {
    SIDE = 2,
    RANKS = SIDE * SIDE,
    BLOCK = 64,
    M = 700,
    N = 500,
    K = 600,
    ALPHA = 2,
    BETA = -3,
};

typedef struct grid {
    int context, row, column;
} grid;

/* This rank's blocks of a matrix. */
typedef struct matrix {
    int descriptor[9];
    int rows, columns;
    double *values;
} matrix;

typedef struct findings {
    int wrong_elements, brim_calls, threads;
} findings;

_Static_assert(sizeof(findings) == 3 * sizeof(int), "findings travel as integers");

static void require(bool condition, const char *message) {
    if (!condition) {
        printf("pdgemm: %s\n", message);
        exit(1);
    }
}

/* Small integers, so that the product is exact, and any rank can work out any element. */
static int element(char name, int row, int column) {
    const unsigned mixed = (row * 1009U + column) * 2654435761U + name * 40503U * (row + 1U);
    return (int)((mixed >> 16) % 9) - 4;
}

static int global_index(int local, int place) {
    return (local / BLOCK * SIDE + place) * BLOCK + local % BLOCK;
}

static matrix distribute(grid g, char name, int rows, int columns) {
    const int block = BLOCK, side = SIDE, first = 0;
    matrix x = {.rows = numroc_(&rows, &block, &g.row, &first, &side),
                .columns = numroc_(&columns, &block, &g.column, &first, &side)};
    int info = 0;
    descinit_(x.descriptor, &rows, &columns, &block, &block, &first, &first, &g.context, &x.rows,
              &info);
    x.values = malloc(sizeof(double) * x.rows * x.columns);
    require(info == 0 && x.values, "cannot make a matrix");
    for (int j = 0; j < x.columns; j++)
        for (int i = 0; i < x.rows; i++)
            x.values[i + j * x.rows] =
                element(name, global_index(i, g.row), global_index(j, g.column));
    return x;
}

static void multiply(const matrix *a, const matrix *b, matrix *c) {
    const int m = M, n = N, k = K, one = 1;
    const double alpha = ALPHA, beta = BETA;
    pdgemm_("N", "N", &m, &n, &k, &alpha, a->values, &one, &one, a->descriptor, b->values, &one,
            &one, b->descriptor, &beta, c->values, &one, &one, c->descriptor);
}

/* Counts the calls in Brim's log. If it warned, its kernels did not do the work. */
static int multiply_and_count(const matrix *a, const matrix *b, matrix *c) {
    FILE *log = tmpfile();
    const int terminal = dup(STDERR_FILENO);
    require(log && terminal >= 0 && dup2(fileno(log), STDERR_FILENO) >= 0, "cannot keep the log");
    multiply(a, b, c);
    dup2(terminal, STDERR_FILENO);
    close(terminal);

    int calls = 0;
    rewind(log);
    for (char line[1024]; fgets(line, sizeof line, log);) {
        require(!strstr(line, "brim: warning:"), line);
        calls += strstr(line, "brim: dgemm_:") != NULL;
    }
    fclose(log);
    return calls;
}

static int count_wrong(grid g, const matrix *c) {
    int wrong = 0;
    for (int j = 0; j < c->columns; j++) {
        for (int i = 0; i < c->rows; i++) {
            const int row = global_index(i, g.row), column = global_index(j, g.column);
            int sum = 0;
            for (int step = 0; step < K; step++)
                sum += element('A', row, step) * element('B', step, column);
            wrong += c->values[i + j * c->rows] != ALPHA * sum + BETA * element('C', row, column);
        }
    }
    return wrong;
}

static int count_threads(void) {
    brim_device *cpu = NULL;
    brim_device_info info = {.struct_size = sizeof info};
    if (brim_device_open("cpu", &cpu) != BRIM_OK || brim_device_get_info(cpu, &info) != BRIM_OK)
        require(false, brim_last_error());
    return info.compute_units;
}

/* What the user asked for, or else no more than this rank's share of the processors. */
static bool is_right_count(int threads) {
    const char *const names[] = {"BRIM_NUM_THREADS", "OMP_NUM_THREADS"};
    for (int index = 0; index < 2; index++) {
        const char *asked = getenv(names[index]);
        if (asked && atoi(asked) > 0)
            return threads == atoi(asked);
    }
    return threads == 1 || (threads > 1 && threads <= sysconf(_SC_NPROCESSORS_ONLN) / RANKS);
}

static bool report(const findings all[RANKS]) {
    bool passed = true;
    for (int rank = 0; rank < RANKS; rank++) {
        const findings x = all[rank];
        const bool good = x.wrong_elements == 0 && x.brim_calls > 0 && is_right_count(x.threads);
        printf("rank %d: wrong_elements=%d brim_calls=%d threads=%d %s\n", rank, x.wrong_elements,
               x.brim_calls, x.threads, good ? "ok" : "FAILED");
        passed &= good;
    }
    return passed;
}

int main(void) {
    setenv("BRIM_LOG", "1", 1);
    int rank = 0, ranks = 0, side = 0;
    Cblacs_pinfo(&rank, &ranks);
    require(ranks == RANKS, "needs four ranks");
    grid g = {0};
    Cblacs_get(-1, 0, &g.context);
    Cblacs_gridinit(&g.context, "Row", SIDE, SIDE);
    Cblacs_gridinfo(g.context, &side, &side, &g.row, &g.column);

    matrix a = distribute(g, 'A', M, K), b = distribute(g, 'B', K, N), c = distribute(g, 'C', M, N);
    findings all[RANKS] = {{0}};
    all[rank].brim_calls = multiply_and_count(&a, &b, &c);
    all[rank].wrong_elements = count_wrong(g, &c);
    all[rank].threads = count_threads();
    const int numbers = 3 * RANKS;
    Cigsum2d(g.context, "All", " ", numbers, 1, (int *)all, numbers, 0, 0);
    const bool passed = rank != 0 || report(all);

    free(a.values);
    free(b.values);
    free(c.values);
    Cblacs_gridexit(g.context);
    Cblacs_exit(0);
    return passed ? 0 : 1;
}
