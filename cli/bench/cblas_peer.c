/*
 * A CBLAS library as the peer. It is loaded in a process of its own, which is stopped while Brim
 * runs, so that neither's idle threads spin against the other. The operands are in shared memory.
 */
#include "bench/rig.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    COLUMN_MAJOR = 102,
    NO_TRANSPOSE = 111, /* one more is the transpose */
};

/* Longer than Brim's threads spin after a product. */
static const double settling_seconds = 2e-3;

/* Linux's 64-bit ABIs give every integer argument eight bytes, so these serve libraries with
 * 32-bit integers and with 64-bit ones. */
#define GEMM_PARAMETERS(real)                                                                      \
    (int order, int trans_a, int trans_b, int64_t m, int64_t n, int64_t k, real alpha,             \
     const void *a, int64_t lda, const void *b, int64_t ldb, real beta, void *c, int64_t ldc)

static void(*sgemm) GEMM_PARAMETERS(float);
static void(*dgemm) GEMM_PARAMETERS(double);

typedef struct greeting {
    bool loaded;
    char text[256]; /* its version, or why it did not load */
} greeting;

typedef struct request {
    workload work; /* its pointers hold in the child, as the pool is older than the fork */
    int calls;
} request;

static struct {
    bench_peer peer;
    greeting hello;
    pid_t child;
    int socket;
} state;

static const char *call(const contender *self, const workload *work, const operand_set *set) {
    (void)self;
    const cli_shape *shape = &work->shape;
    const brim_gemm_problem *problem = &work->problem;
    int64_t bytes = brim_type_bytes(problem->d.type);
    int64_t lda = shape->trans_a ? shape->k : shape->m;
    int64_t ldb = shape->trans_b ? shape->n : shape->k;
    for (int64_t batch = 0; batch < problem->batch_count; batch++) {
        const char *a = set->a + batch * problem->a.batch_stride * bytes;
        const char *b = set->b + batch * problem->b.batch_stride * bytes;
        char *d = set->d + batch * problem->d.batch_stride * bytes;
        if (problem->d.type == BRIM_TYPE_FP64)
            dgemm(COLUMN_MAJOR, NO_TRANSPOSE + shape->trans_a, NO_TRANSPOSE + shape->trans_b,
                  shape->m, shape->n, shape->k, 1, a, lda, b, ldb, 0, d, shape->m);
        else
            sgemm(COLUMN_MAJOR, NO_TRANSPOSE + shape->trans_a, NO_TRANSPOSE + shape->trans_b,
                  shape->m, shape->n, shape->k, 1, a, lda, b, ldb, 0, d, shape->m);
    }
    return NULL;
}

/* Looks for a function under its plain name, and the names of 64-bit builds and NumPy's wheel. */
static bool find_function(void *library, const char *name, void *slot) {
    for (int form = 0; form < 4; form++) {
        char symbol[64];
        snprintf(symbol, sizeof symbol, "%s%s%s", form & 2 ? "scipy_" : "", name,
                 form & 1 ? "64_" : "");
        if (!brim_load_symbols(library, &(library_symbol){symbol, slot}, 1))
            return true;
    }
    return false;
}

static greeting load(const char *path, int threads) {
    static const char *const thread_variables[] = {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS",
                                                   "MKL_NUM_THREADS", "BLIS_NUM_THREADS"};
    greeting hello = {0};
    char count[16];
    snprintf(count, sizeof count, "%d", threads);
    for (int index = 0; index < COUNT_OF(thread_variables); index++)
        setenv(thread_variables[index], count, 1);
    unsetenv("OPENBLAS_CORETYPE"); /* these would keep it from its best kernels */
    unsetenv("OPENBLAS_L2_SIZE");

    void *library = dlopen(path ? path : "libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
    const char *text = path;
    const char *(*configuration)(void) = NULL;
    if (!library)
        text = path ? dlerror() : "OpenBLAS (libopenblas.so.0) is not installed";
    else if (!find_function(library, "cblas_sgemm", (void *)&sgemm) ||
             !find_function(library, "cblas_dgemm", (void *)&dgemm))
        text = "it is not a CBLAS library, as it lacks cblas_sgemm or cblas_dgemm";
    else if (find_function(library, "openblas_get_config", (void *)&configuration))
        text = configuration();
    hello.loaded = sgemm && dgemm;
    snprintf(hello.text, sizeof hello.text, "%s", text ? text : "OpenBLAS");
    return hello;
}

static _Noreturn void serve(int socket, const char *path, int threads) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0); /* a stopped member can bring SIGHUP on the rest of its group */
    dup2(STDERR_FILENO, STDOUT_FILENO); /* what the library prints stays out of the report */
    greeting hello = load(path, threads);
    send(socket, &hello, sizeof hello, MSG_NOSIGNAL);
    request asked;
    while (hello.loaded && recv(socket, &asked, sizeof asked, 0) == sizeof asked) {
        bench_burst burst = {&(contender){.call = call}, &asked.work, asked.calls, NULL, NULL};
        double seconds = asked.work.pool->rig->time(&burst);
        send(socket, &seconds, sizeof seconds, MSG_NOSIGNAL);
    }
    _exit(EXIT_SUCCESS);
}

static void end_child(void) {
    kill(state.child, SIGKILL);
    waitpid(state.child, NULL, 0);
}

static bool receive_and_stop(void *answer, size_t bytes) {
    return recv(state.socket, answer, bytes, 0) == (ssize_t)bytes &&
           kill(state.child, SIGSTOP) == 0 &&
           waitid(P_PID, (id_t)state.child, &(siginfo_t){0}, WSTOPPED | WEXITED | WNOWAIT) == 0;
}

static double time_elsewhere(const contender *self, const workload *work, int calls) {
    brim_rest(settling_seconds);
    kill(state.child, SIGCONT);
    request asked = {*work, calls};
    double seconds = 0;
    if (send(state.socket, &asked, sizeof asked, MSG_NOSIGNAL) != sizeof asked ||
        !receive_and_stop(&seconds, sizeof seconds))
        brim_die("%s: %s crashed", brim_shape_text(&work->shape).text, self->label);
    return seconds;
}

static int propose(const workload *work, contender *choices, int capacity, const char **why_not) {
    (void)capacity;
    const brim_gemm_problem *problem = &work->problem;
    *why_not = "it multiplies only fp32 or fp64, with no bias or activation";
    if (problem->a.type != problem->d.type || brim_type_bytes(problem->a.type) < 4 ||
        problem->bias.type || problem->activation)
        return 0;
    choices[0] = (contender){.label = "the CBLAS library", .time_elsewhere = time_elsewhere};
    return 1;
}

const bench_peer *brim_cblas_peer(const char *path, int threads, const char **why_not) {
    int sockets[2];
    fflush(NULL);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets) != 0 || (state.child = fork()) < 0)
        brim_die("cannot start a process for the peer: %s", strerror(errno));
    close(sockets[state.child != 0]);
    if (state.child == 0)
        serve(sockets[1], path, threads);
    state.socket = sockets[0];
    atexit(end_child);
    bool answered = receive_and_stop(&state.hello, sizeof state.hello);
    *why_not = answered ? state.hello.text : "the library crashed as it was loaded";
    if (!answered || !state.hello.loaded)
        return NULL;
    state.peer = (bench_peer){.name = "CBLAS", .version = state.hello.text, .propose = propose};
    if (strncmp(state.hello.text, "OpenBLAS ", strlen("OpenBLAS ")) == 0) {
        state.peer.name = "OpenBLAS";
        state.peer.version += strlen("OpenBLAS ");
    }
    return &state.peer;
}
