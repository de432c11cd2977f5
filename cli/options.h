/* The command line: one table of flags gives the parser and the help. */
#ifndef BRIM_CLI_OPTIONS_H
#define BRIM_CLI_OPTIONS_H

#include "common.h"

typedef enum command_id {
    COMMAND_INFO = 1,
    COMMAND_PLAN = 2,
    COMMAND_BENCH = 4,
} command_id;

/* Zero or NULL where a flag was not given, unless its help names a default. */
typedef struct options {
    char **arguments; /* what is left after the flags */
    int argument_count;
    bool help;
    bool json;
    const char *device;

    bool trans[2]; /* of A and B */
    brim_type type;
    brim_type out_type;
    int32_t batch;
    brim_axis bias;
    brim_axis invariant;
    brim_activation activation;
    brim_gemm_preference preference;

    int32_t top;
    const char *svg;

    const char *peer;
    const char *plot;
    const char *json_file;
    int32_t rounds;
    int32_t best_of;
    int32_t busy;
    int32_t candidates;
    int32_t sample;
    int32_t seed;
    bool schedules;
    bool host_time;
} options;

/* argv[0] is the command's name. Exits with a message if a flag is wrong. */
options brim_parse_options(command_id command, int argc, char **argv);

void brim_print_flags(command_id command);

/* Opens the device that the options name, and fills in the types that they leave to it. */
brim_device *brim_open_device(options *given, brim_device_info *info);

/* "m", "n", or NULL for none. */
const char *brim_axis_name(brim_axis axis);

#endif
