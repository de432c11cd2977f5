#include "log.h"

#include <brim/settings.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static bool read_log_setting(void) {
    brim_setting_info setting = {.struct_size = sizeof setting};
    for (int32_t index = 0; index < brim_setting_count(); index++)
        if (brim_setting_get_info(index, &setting) == BRIM_OK &&
            strcmp(setting.name, "BRIM_LOG") == 0)
            return setting.value && strcmp(setting.value, "1") == 0;
    return false;
}

bool brim_blas_logs(void) {
    static atomic_int known = -1; /* threads that race here store the same value */
    if (atomic_load(&known) < 0)
        atomic_store(&known, read_log_setting());
    return atomic_load(&known);
}

static char letter_of(int value, int first, const char *letters) {
    const size_t index = (size_t)value - (size_t)first;
    return index < strlen(letters) ? letters[index] : '?';
}

static void format_scalar(char *text, size_t size, brim_type type, blas_scalar x) {
    if (is_complex(type))
        (void)snprintf(text, size, "%g%+gi", x.real, x.imaginary);
    else
        (void)snprintf(text, size, "%g", x.real);
}

void brim_blas_log_call(const blas_call *call) {
    if (!brim_blas_logs())
        return;
    char alpha[32];
    char beta[32];
    format_scalar(alpha, sizeof alpha, call->type, call->alpha);
    format_scalar(beta, sizeof beta, call->type, call->beta);
    (void)fprintf(stderr,
                  "brim: %s: layout=%c trans=%c%c m=%" PRId64 " n=%" PRId64 " k=%" PRId64
                  " lda=%" PRId64 " ldb=%" PRId64 " ldc=%" PRId64 " alpha=%s beta=%s\n",
                  call->symbol, letter_of(call->layout, BLAS_ROW_MAJOR, "RC"),
                  letter_of(call->a.transpose, BLAS_NO_TRANSPOSE, "NTC"),
                  letter_of(call->b.transpose, BLAS_NO_TRANSPOSE, "NTC"), call->m, call->n, call->k,
                  call->a.ld, call->b.ld, call->ldc, alpha, beta);
}

void brim_blas_warn(brim_status status, const char *symbol, const char *cause, const char *effect) {
    static atomic_uint warned;
    const unsigned bit = 1U << status;
    if (!(atomic_fetch_or(&warned, bit) & bit) || brim_blas_logs())
        (void)fprintf(stderr, "brim: warning: %s: %s; %s\n", symbol, cause, effect);
}
