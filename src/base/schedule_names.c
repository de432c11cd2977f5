/* The names of schedules and launch styles. They live here because settings are spelled in them. */
#include "base/names.h"

#include <brim/partition.h>

static const name_table schedules =
    NAME_TABLE("schedule", [BRIM_SCHEDULE_AUTO] = "auto",
               [BRIM_SCHEDULE_DATA_PARALLEL] = "data-parallel", [BRIM_SCHEDULE_SPLIT_K] = "split-k",
               [BRIM_SCHEDULE_STREAM_K] = "stream-k", [BRIM_SCHEDULE_ONE_TILE] = "one-tile",
               [BRIM_SCHEDULE_TWO_TILE] = "two-tile", [BRIM_SCHEDULE_SPLIT_TAIL] = "split-tail");

static const name_table launch_styles =
    NAME_TABLE("launch style", [BRIM_LAUNCH_AUTO] = "auto", [BRIM_LAUNCH_STATIC] = "static",
               [BRIM_LAUNCH_DYNAMIC] = "dynamic", [BRIM_LAUNCH_NON_PERSISTENT] = "non-persistent");

const char *brim_schedule_name(brim_schedule schedule) {
    return brim_name_of(&schedules, schedule);
}

const char *brim_launch_style_name(brim_launch_style launch) {
    return brim_name_of(&launch_styles, launch);
}

brim_status brim_schedule_from_name(const char *name, brim_schedule *schedule) {
    return brim_name_parse(&schedules, name, schedule);
}

brim_status brim_launch_style_from_name(const char *name, brim_launch_style *launch) {
    return brim_name_parse(&launch_styles, name, launch);
}
