/* The rules that a grid keeps to on any device. */
#include "base/checked.h"
#include "base/error.h"
#include "base/sized.h"
#include "runtime/kernel.h"

#include <inttypes.h>

static brim_status check_entry(const char *what, const brim_grid *grid, const char *name, int axis,
                               int64_t value, int least) {
    if (axis >= grid->dimensions && value != 0 && value != 1)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "%s: %s[%d] (%" PRId64 ") must be 0 or 1, as dimensions is %d", what, name,
                         axis, value, grid->dimensions);
    if (axis < grid->dimensions && value < least)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "%s: %s[%d] (%" PRId64 ") must be at least %d", what, name, axis, value,
                         least);
    return BRIM_OK;
}

brim_status brim_grid_complete(const char *what, brim_grid *grid) {
    if (grid->dimensions < 0 || grid->dimensions > 3)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "%s: dimensions (%d) must be from 1 to 3",
                         what, grid->dimensions);
    if (grid->local_memory_bytes < 0)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT,
                         "%s: local_memory_bytes (%" PRId64 ") must not be negative", what,
                         grid->local_memory_bytes);
    if (grid->dimensions == 0)
        grid->dimensions = 1;
    for (int axis = 0; axis < 3; axis++) {
        BRIM_TRY(check_entry(what, grid, "groups", axis, grid->groups[axis], 0));
        BRIM_TRY(check_entry(what, grid, "group_size", axis, grid->group_size[axis], 1));
        BRIM_TRY(check_entry(what, grid, "cluster_size", axis, grid->cluster_size[axis], 0));
        if (axis >= grid->dimensions)
            grid->groups[axis] = grid->group_size[axis] = 1;
        if (grid->cluster_size[axis] == 0)
            grid->cluster_size[axis] = 1;
    }
    return BRIM_OK;
}

brim_status brim_grid_read(const char *what, const brim_grid *callers, brim_grid *grid) {
    const brim_status status = brim_sized_read(
        "grid", callers, BRIM_SIZE_THROUGH(brim_grid, local_memory_bytes), grid, sizeof *grid);
    if (status != BRIM_OK)
        return BRIM_FAIL(status, "%s: %s", what, brim_last_error());
    return brim_grid_complete(what, grid);
}

static int64_t volume(int64_t x, int64_t y, int64_t z) {
    return saturating_multiply(saturating_multiply(x, y), z);
}

int64_t brim_grid_groups(const brim_grid *grid) {
    return volume(grid->groups[0], grid->groups[1], grid->groups[2]);
}

int64_t brim_grid_group_size(const brim_grid *grid) {
    return volume(grid->group_size[0], grid->group_size[1], grid->group_size[2]);
}

int64_t brim_grid_cluster_size(const brim_grid *grid) {
    return volume(grid->cluster_size[0], grid->cluster_size[1], grid->cluster_size[2]);
}
