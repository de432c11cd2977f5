/* The functions of a library that is loaded at run time. */
#ifndef BRIM_BASE_SYMBOLS_H
#define BRIM_BASE_SYMBOLS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct wanted_symbol {
    const char *name;
    void *pointer; /* to the function pointer that takes its address */
    bool optional;
} wanted_symbol;

/* Gives the first that the library lacks and that is not optional, or NULL. */
const char *brim_symbols_find(void *library, const wanted_symbol *symbols, size_t count);

#endif
