#include "base/symbols.h"

#include <dlfcn.h>
#include <string.h>

const char *brim_symbols_find(void *library, const wanted_symbol *symbols, size_t count) {
    for (const wanted_symbol *symbol = symbols; symbol < symbols + count; symbol++) {
        void *address = dlsym(library, symbol->name);
        if (!address && !symbol->optional)
            return symbol->name;
        memcpy(symbol->pointer, (const void *)&address, sizeof address);
    }
    return NULL;
}
