#include <brim/api.h>

#define QUOTE(major, minor, patch) #major "." #minor "." #patch
#define VERSION_TEXT(major, minor, patch) QUOTE(major, minor, patch)

const char *brim_version(void) {
    return VERSION_TEXT(BRIM_VERSION_MAJOR, BRIM_VERSION_MINOR, BRIM_VERSION_PATCH);
}
