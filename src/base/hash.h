/* FNV-1a: it names things and notices damage, but is no defence against an adversary. */
#ifndef BRIM_BASE_HASH_H
#define BRIM_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define HASH_START UINT64_C(0xcbf29ce484222325)

/* Continues `hash`, which is HASH_START at first. */
static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it loses the bytes */
        hash = (hash ^ ((const unsigned char *)data)[i]) * UINT64_C(0x100000001b3);
    }
    return hash;
}

/* With its NUL, so that texts do not run together. NULL counts as empty. */
static inline uint64_t hash_text(uint64_t hash, const char *text) {
    return hash_bytes(hash, text ? text : "", strlen(text ? text : "") + 1);
}

#endif
