#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *read_open_file(FILE *file, size_t limit_bytes, size_t *bytes) {
    struct stat status;
    if (fstat(fileno(file), &status) != 0)
        return NULL;
    if (!S_ISREG(status.st_mode) || (size_t)status.st_size > limit_bytes) {
        errno = S_ISREG(status.st_mode) ? EFBIG : S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return NULL;
    }
    char *data = malloc((size_t)status.st_size + 1);
    if (!data)
        return NULL;
    *bytes = fread(data, 1, (size_t)status.st_size, file);
    data[*bytes] = '\0';
    if (!ferror(file))
        return data;
    free(data);
    return NULL;
}

char *brim_file_read(const char *path, size_t limit_bytes, size_t *bytes) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe would block */
    if (descriptor < 0)
        return NULL;
    FILE *file = fdopen(descriptor, "rb");
    char *data = file ? read_open_file(file, limit_bytes, bytes) : NULL;
    const int cause = errno;
    (void)(file ? fclose(file) : close(descriptor));
    errno = cause;
    return data;
}

/* A failure shows when the file is made. */
static void make_folders_for(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

static bool write_and_close(int descriptor, const char *data, size_t bytes) {
    while (bytes > 0) {
        const ssize_t written = write(descriptor, data, bytes);
        if (written < 0 && errno != EINTR)
            break;
        data += written > 0 ? written : 0;
        bytes -= written > 0 ? (size_t)written : 0;
    }
    return close(descriptor) == 0 && bytes == 0;
}

bool brim_file_replace(const char *path, const void *data, size_t bytes) {
    char *draft;
    if (asprintf(&draft, "%s.XXXXXX", path) < 0)
        return false;
    make_folders_for(draft);
    const int descriptor = mkostemp(draft, O_CLOEXEC);
    const bool done =
        descriptor >= 0 && write_and_close(descriptor, data, bytes) && rename(draft, path) == 0;
    const int cause = errno;
    if (!done && descriptor >= 0)
        (void)unlink(draft);
    free(draft);
    errno = cause;
    return done;
}
