#include "bench/rig.h"

#include <dlfcn.h>
#include <math.h>
#include <string.h>
#include <time.h>

bool brim_burst_submit(bench_burst *burst) {
    const workload *work = burst->work;
    int index = (burst->calls - 1) % work->sets;
    for (int call = 0; call < burst->calls && !burst->failure; call++) {
        operand_set set = brim_workload_set(work, index);
        burst->failure = burst->who->call(burst->who, work, &set);
        index = (index ? index : work->sets) - 1;
    }
    return !burst->failure;
}

void brim_keep_burst(bench_burst *burst) {
    (void)burst;
}

double brim_clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void brim_rest(double seconds) {
    if (seconds < 2e-3) { /* a sleep this short may overshoot many times over */
        double end = brim_clock_seconds() + seconds;
        while (brim_clock_seconds() < end) {
        }
        return;
    }
    struct timespec length = {(time_t)seconds, (long)(1e9 * fmod(seconds, 1))};
    nanosleep(&length, NULL);
}

const char *brim_load_symbols(void *library, const library_symbol *symbols, int count) {
    for (int index = 0; index < count; index++) {
        void *address = dlsym(library, symbols[index].name);
        if (!address)
            return symbols[index].name;
        memcpy(symbols[index].slot, (const void *)&address, sizeof address);
    }
    return NULL;
}
