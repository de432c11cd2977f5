/*
 * Makes one call, and says what its handlers saw. XERBLA and CBLAS_XERBLA give it handlers.
 *
 *     bad_call LAYOUT TRANSPOSES M N K LDA LDB LDC       a LAYOUT of 0 calls dgemm_
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *, size_t, size_t);
void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int,
                 double, double *, int);

#ifdef XERBLA
void xerbla_(const char *routine, const int *place, size_t length) {
    printf("xerbla_ \"%.*s\" %d\n", (int)length, routine, *place);
}
#endif

#ifdef CBLAS_XERBLA
void cblas_xerbla(int place, const char *routine, const char *format, ...) {
    (void)format;
    printf("cblas_xerbla %.11s %d\n", routine, place);
}
#endif

static int transpose_of(char letter) {
    const char *letters = "NTC";
    return strchr(letters, letter) ? 111 + (int)(strchr(letters, letter) - letters) : 0;
}

int main(int count, char **arguments) {
    if (count != 9)
        return 2;
    const int layout = atoi(arguments[1]);
    const char *letters = arguments[2];
    int x[6];
    for (int index = 0; index < 6; index++)
        x[index] = atoi(arguments[3 + index]);

    const double a[64] = {1}, b[64] = {1}, alpha = 1, beta = 2;
    double c[64] = {5};
    if (layout == 0)
        dgemm_(letters, letters + 1, &x[0], &x[1], &x[2], &alpha, a, &x[3], b, &x[4], &beta, c,
               &x[5], 1, 1);
    else
        cblas_dgemm(layout, transpose_of(letters[0]), transpose_of(letters[1]), x[0], x[1], x[2],
                    alpha, a, x[3], b, x[4], beta, c, x[5]);
    printf("C is %s\n", c[0] == 5 ? "unchanged" : "changed");
    return 0;
}
