/* Preloaded into brim bench, this lets a stand-in take as long as it likes without waiting. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static time_t skipped_seconds;

void skip_seconds(int seconds) {
    skipped_seconds += seconds;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *now) {
    const int status = (int)syscall(SYS_clock_gettime, clock, now);
    now->tv_sec += skipped_seconds;
    return status;
}
