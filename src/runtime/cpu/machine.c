#include "runtime/cpu/machine.h"

#include "runtime/cpu/thread_count.h"

#include <stdio.h>
#include <unistd.h>

/* A kernel loops over the work-items of its group, so no hardware sets this. */
enum {
    MAX_GROUP_SIZE = 1 << 20
};

/* On x86 these also check that the operating system saves the registers. */
static bool has_isa(cpu_isa isa) {
#if defined __x86_64__
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    const bool avx512 = avx2 && __builtin_cpu_supports("avx512f");
    if (isa == CPU_ISA_AVX512_BF16)
        return avx512 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512bf16");
    if (isa >= CPU_ISA_AVX2)
        return isa == CPU_ISA_AVX2 ? avx2 : avx512;
#elif defined __aarch64__
    if (isa == CPU_ISA_NEON)
        return true;
#endif
    return isa == CPU_ISA_PORTABLE;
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
    machine->settings = brim_settings();
    machine->isa = machine->settings->isa ? machine->settings->isa : CPU_ISA_AVX512_BF16;
    while (!has_isa(machine->isa))
        machine->isa--;
    read_model(machine);

    info->model = machine->model;
    info->architecture = brim_cpu_isa_name(machine->isa);
    info->compute_units = brim_cpu_thread_count();
    info->max_group_size = MAX_GROUP_SIZE;
    info->memory_bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    info->local_memory_bytes = cache_bytes(_SC_LEVEL1_DCACHE_SIZE, 32 << 10);
    info->l2_cache_bytes = cache_bytes(_SC_LEVEL2_CACHE_SIZE, 512 << 10);
}
