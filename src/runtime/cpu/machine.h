/* What the processor and the operating system say about this machine. */
#ifndef BRIM_RUNTIME_CPU_MACHINE_H
#define BRIM_RUNTIME_CPU_MACHINE_H

#include "base/settings.h"
#include "runtime/device.h"

/* The state of the CPU device. Its caches and thread count are in the device's info. */
typedef struct cpu_machine {
    cpu_isa isa;              /* the best that the processor has and BRIM_CPU_ISA allows */
    const settings *settings; /* for calls that cannot spare the time to ask */
    char model[64];
} cpu_machine;

static inline const cpu_machine *cpu_machine_of(const brim_device *device) {
    return device->state;
}

extern const kernel_backend brim_cpu_kernels;

/* Fills `machine`, and the fields of `info` that describe hardware. */
void brim_cpu_describe(cpu_machine *machine, brim_device_info *info);

#endif
