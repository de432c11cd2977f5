/* Global and shared memory, and the rules that each access must keep. A broken rule is a fault. */
#ifndef BRIM_GPU_MODEL_MEMORY_H
#define BRIM_GPU_MODEL_MEMORY_H

#include "machine.h"

/* global_memory.c. Device memory is host memory. */

/* Poisoned and aligned to 256 bytes; NULL if there is none. */
void *global_allocate(size_t bytes);
bool global_free(void *address);
bool global_holds(const void *address, size_t bytes);

void memory_begin_launch(void);

typedef enum access_kind {
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_ATOMIC,
} access_kind;

void global_check(const fibre *by, const void *address, size_t bytes, access_kind kind);

/* global_access.c: the running thread's access, checked. */
void *global_locate(uint64_t address, size_t bytes, size_t alignment, access_kind kind);

/* The running thread's halves of a fence or an atomic operation at the scope of the device. */
void global_release(void);
void global_acquire(void);

/*
 * shared_memory.c. A shared address is a block's rank in its cluster, above an offset of 24 bits.
 * Copies and wgmma reach shared memory through the asynchronous proxy, and threads directly.
 */

enum {
    SHARED_RANK_SHIFT = 24
};

void shared_create(block *owner);

static inline uint32_t shared_offset(uint32_t address) {
    return address & ((1U << SHARED_RANK_SHIFT) - 1);
}

/* The block of the running thread's cluster that has this address. It must not have exited. */
block *shared_owner(uint32_t address);

/* The offset of an address that must be in the running thread's own block. */
uint32_t shared_own_offset(uint32_t address);

/* Checks bounds and alignment alone. */
char *shared_locate(const block *owner, uint32_t offset, uint32_t bytes, uint32_t alignment);

/* A direct access by the running thread, to at most one chunk. It writes only in its own block. */
char *shared_access(block *owner, uint32_t offset, uint32_t bytes, access_kind kind);

/* One chunk, as read now by an operation that `issuer` started at `issued`. */
const char *shared_read_async(const fibre *issuer, moment issued, uint32_t offset);

/* From the first call to the second the bytes are poison, and nothing may touch them. */
void shared_begin_async_write(block *owner, uint32_t offset, uint32_t bytes);
void shared_end_async_write(block *owner, uint32_t offset, uint32_t bytes);

/* Where the chunk at `offset` lies under a swizzle of 32, 64 or 128 bytes; 16 stands for none. */
static inline uint32_t swizzled(uint32_t offset, uint32_t swizzle_bytes) {
    return offset ^ ((offset >> 3) & (swizzle_bytes - CHUNK_BYTES));
}

#endif
