#include "errors.h"

#include <ctype.h>
#include <stdio.h>

/* The program's or the system BLAS's, and NULL if neither has one. Defining them here would take
 * over the errors of every other routine too. */
#define IF_PRESENT extern __attribute__((weak, visibility("default")))
IF_PRESENT void xerbla_(const char *routine, const int *place, size_t routine_length);
IF_PRESENT void cblas_xerbla(int place, const char *routine, const char *format, ...);

/* How the reference CBLAS tells its handlers what kind of call failed. */
IF_PRESENT int RowMajorStrg;
IF_PRESENT int CBLAS_CallFromC;

static char precision_of(brim_type type) {
    return (is_complex(type) ? "zc" : "ds")[is_single(type)];
}

static int callers_place(const blas_call *call, blas_argument bad) {
    if (!call->is_cblas)
        return (int)bad - 1;
    if (call->layout == BLAS_ROW_MAJOR && (bad == ARGUMENT_M || bad == ARGUMENT_N))
        return ARGUMENT_M + ARGUMENT_N - (int)bad;
    if (call->layout == BLAS_ROW_MAJOR && (bad == ARGUMENT_LDA || bad == ARGUMENT_LDB))
        return ARGUMENT_LDA + ARGUMENT_LDB - (int)bad;
    return (int)bad;
}

static void call_xerbla(const blas_call *call, blas_argument bad) {
    char routine[] = "?GEMM ";
    routine[0] = (char)toupper(precision_of(call->type));
    const int place = (int)bad - 1;
    xerbla_(routine, &place, sizeof routine - 1);
}

/* A handler that has RowMajorStrg turns the column-major place into the caller's by itself. */
static void call_cblas_xerbla(const blas_call *call, blas_argument bad) {
    char routine[] = "cblas_?gemm";
    routine[sizeof "cblas_" - 1] = precision_of(call->type);
    cblas_xerbla(&RowMajorStrg ? (int)bad : callers_place(call, bad), routine, "");
}

static void set_flags(bool from_c, bool row_major) {
    if (&CBLAS_CallFromC)
        CBLAS_CallFromC = from_c;
    if (&RowMajorStrg)
        RowMajorStrg = row_major;
}

void brim_blas_report(const blas_call *call, blas_argument bad) {
    /* The reference CBLAS leaves sizes to the Fortran routine, whose handler may pass them back. */
    const bool is_for_fortran =
        !call->is_cblas || (bad >= ARGUMENT_M && (&CBLAS_CallFromC || !cblas_xerbla));
    set_flags(call->is_cblas, call->layout == BLAS_ROW_MAJOR);
    if (is_for_fortran && xerbla_)
        call_xerbla(call, bad);
    else if (call->is_cblas && cblas_xerbla)
        call_cblas_xerbla(call, bad);
    else
        (void)fprintf(stderr, "brim: error: %s: argument %d is invalid; C is unchanged\n",
                      call->symbol, callers_place(call, bad));
    set_flags(false, false);
}
