/* The CPU quota of control groups, versions 1 and 2. */
#include "runtime/cpu/thread_count.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The number at `position` in a file of numbers; 0 if there is none, as in "max 100000". */
static int64_t read_number(const char *folder, const char *name, int position) {
    char text[PATH_MAX + 32];
    snprintf(text, sizeof text, "%s/%s", folder, name);
    FILE *file = fopen(text, "re");
    if (!file)
        return 0;
    char *next = fgets(text, sizeof text, file);
    fclose(file);
    int64_t number = 0;
    for (int index = 0; next && index <= position; index++)
        number = strtoll(next, &next, 10);
    return number;
}

static int32_t quota_of_group(const char *folder, bool unified) {
    const int64_t quota = read_number(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    const int64_t period =
        unified ? read_number(folder, "cpu.max", 1) : read_number(folder, "cpu.cfs_period_us", 0);
    if (quota <= 0 || period <= 0 || quota / period >= INT32_MAX)
        return INT32_MAX;
    return (int32_t)((quota - 1) / period + 1);
}

/*
 * Every ancestor's quota binds too. Walking up also finds a container's own group, which is mounted
 * at the root whatever path the kernel reports.
 */
static int32_t quota_along_path(const char *root, char *path, bool unified) {
    int32_t least = INT32_MAX;
    for (;;) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%s%s%s", root, unified ? "" : "/cpu", path);
        const int32_t quota = quota_of_group(folder, unified);
        least = quota < least ? quota : least;
        char *last = strrchr(path, '/');
        if (!last)
            return least;
        *last = '\0';
    }
}

static bool lists_cpu(char *controllers) {
    while (controllers)
        if (strcmp(strsep(&controllers, ","), "cpu") == 0)
            return true;
    return false;
}

int32_t brim_cpu_quota(const char *membership, const char *root) {
    int32_t least = INT32_MAX;
    FILE *file = fopen(membership, "re");
    if (!file)
        return least;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) {
        /* A line is "number:controllers:path"; version 2 lists no controllers. */
        line[strcspn(line, "\n")] = '\0';
        char *path = line;
        strsep(&path, ":");
        char *controllers = strsep(&path, ":");
        if (!path)
            continue;
        const bool unified = *controllers == '\0';
        if (unified || lists_cpu(controllers)) {
            const int32_t quota = quota_along_path(root, path, unified);
            least = quota < least ? quota : least;
        }
    }
    fclose(file);
    return least;
}
