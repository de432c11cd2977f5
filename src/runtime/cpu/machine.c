#include "runtime/cpu/machine.h"

#include "runtime/cpu/thread_count.h"

#include <stdio.h>
#include <unistd.h>

static cpu_isa best_isa(void) {
#ifdef __x86_64__
    /* These also check that the operating system saves the registers. */
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return __builtin_cpu_supports("avx512f") ? CPU_ISA_AVX512 : CPU_ISA_AVX2;
#endif
    return CPU_ISA_PORTABLE;
}

static void read_model(cpu_machine *machine) {
    snprintf(machine->model, sizeof machine->model, "CPU");
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file)
        return;
    char line[256];
    while (fgets(line, sizeof line, file))
        if (sscanf(line, "model name : %63[^\n]", machine->model) == 1)
            break;
    fclose(file);
}

/* Many processors other than x86 report no cache sizes. */
static int64_t cache_bytes(int name, int64_t typical_bytes) {
    const long bytes = sysconf(name);
    return bytes > 0 ? bytes : typical_bytes;
}

void brim_cpu_describe(cpu_machine *machine, brim_device_info *info) {
    static const char *const isa_names[] = {
        [CPU_ISA_PORTABLE] = "portable", [CPU_ISA_AVX2] = "avx2", [CPU_ISA_AVX512] = "avx512"};
    const cpu_isa cap = brim_settings()->isa;
    const cpu_isa best = best_isa();
    machine->isa = cap != CPU_ISA_AUTO && cap < best ? cap : best;
    read_model(machine);

    info->model = machine->model;
    info->architecture = isa_names[machine->isa];
    info->compute_units = brim_cpu_thread_count();
    info->max_group_size = 1;
    info->memory_bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    info->local_memory_bytes = cache_bytes(_SC_LEVEL1_DCACHE_SIZE, 32 << 10);
    info->l2_cache_bytes = cache_bytes(_SC_LEVEL2_CACHE_SIZE, 512 << 10);
}
