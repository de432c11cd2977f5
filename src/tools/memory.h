/* Allocations, as tools see them. A tool hears of a free only if it heard of the allocation. */
#ifndef BRIM_TOOLS_MEMORY_H
#define BRIM_TOOLS_MEMORY_H

#include <brim/device.h>

#define BUFFER_LABEL "brim_buffer"

void brim_memory_tell_allocated(const brim_device *device, const void *handle, int64_t bytes);

/* Before the memory is freed, so that no other thread can yet be given the same address. */
void brim_memory_tell_freed(const brim_device *device, const void *handle);

/* With the lock held, when the tool goes. */
void brim_memory_forget(void);

#endif
