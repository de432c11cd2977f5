#include "options.h"

#include <ctype.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct cli_flag cli_flag;
typedef void flag_parser(const cli_flag *flag, const char *value, void *field);

struct cli_flag {
    const char *name; /* NULL for a heading in the help */
    const char *value_name;
    unsigned commands;
    flag_parser *parse;
    size_t offset;
    const char *help;
};

enum {
    MAX_FLAG_COUNT = 1 << 20 /* the most that a flag which counts something takes */
};

static _Noreturn void refuse_value(const cli_flag *flag, const char *value, const char *rule) {
    brim_refuse("--%s must be %s, not \"%s\"", flag->name, rule, value);
}

static void require_name(const cli_flag *flag, brim_status status) {
    if (status != BRIM_OK)
        brim_refuse("--%s: %s", flag->name, brim_last_error());
}

static void parse_switch(const cli_flag *flag, const char *value, void *field) {
    (void)flag, (void)value;
    *(bool *)field = true;
}

static void parse_integer_switch(const cli_flag *flag, const char *value, void *field) {
    (void)flag, (void)value;
    *(int32_t *)field = 1;
}

static void parse_text(const cli_flag *flag, const char *value, void *field) {
    if (!*value)
        brim_refuse("--%s needs a value: %s", flag->name, flag->value_name);
    *(const char **)field = value;
}

static void parse_peer(const cli_flag *flag, const char *value, void *field) {
    cli_peers *peers = field;
    if (peers->count == MAX_PEERS)
        brim_refuse("--%s may be given at most %d times", flag->name, MAX_PEERS);
    parse_text(flag, value, (void *)&peers->paths[peers->count++]);
}

static void parse_compiler_option(const cli_flag *flag, const char *value, void *field) {
    cli_compiler_options *list = field;
    if (list->count == MAX_COMPILER_OPTIONS)
        brim_refuse("--%s may be given at most %d times", flag->name, MAX_COMPILER_OPTIONS);
    parse_text(flag, value, (void *)&list->texts[list->count++]);
}

static int32_t whole_number(const cli_flag *flag, const char *value, int least, int most) {
    int64_t number = 0;
    if (!brim_parse_integer(value, least, most, &number))
        brim_refuse("--%s must be a whole number from %d to %d, not \"%s\"", flag->name, least,
                    most, value);
    return (int32_t)number;
}

static void parse_percent(const cli_flag *flag, const char *value, void *field) {
    *(int32_t *)field = whole_number(flag, value, 0, 100);
}

static void parse_count(const cli_flag *flag, const char *value, void *field) {
    *(int32_t *)field = whole_number(flag, value, 1, MAX_FLAG_COUNT);
}

static void parse_count_or_zero(const cli_flag *flag, const char *value, void *field) {
    *(int32_t *)field = whole_number(flag, value, 0, MAX_FLAG_COUNT);
}

static void parse_seed(const cli_flag *flag, const char *value, void *field) {
    *(int32_t *)field = whole_number(flag, value, 0, INT32_MAX);
}

/* Two extents, or up to `most`. Those left out are 0. */
static void parse_extents(const cli_flag *flag, const char *value, int32_t *extents, int most) {
    memset(extents, 0, (size_t)most * sizeof *extents);
    const char *rest = value;
    for (int count = 1; rest; count++) {
        char *end = NULL;
        long extent = strtol(rest, &end, 10);
        bool ends_well = *end ? tolower((unsigned char)*end) == 'x' && count < most : count >= 2;
        if (!isdigit((unsigned char)*rest) || !ends_well || extent < 1 || extent > INT32_MAX)
            brim_refuse("--%s must be %s in positive whole numbers, not \"%s\"", flag->name,
                        flag->value_name, value);
        extents[count - 1] = (int32_t)extent;
        rest = *end ? end + 1 : NULL;
    }
}

static void parse_tile(const cli_flag *flag, const char *value, void *field) {
    parse_extents(flag, value, field, 3);
}

static void parse_cluster(const cli_flag *flag, const char *value, void *field) {
    parse_extents(flag, value, field, 2);
}

typedef struct flag_unit {
    const char *name;
    double size;
} flag_unit;

/* A decimal number times the unit that follows it; NaN for anything else. */
static double quantity(const char *value, const flag_unit *units, int count) {
    char *unit = NULL;
    double number = strtod(value, &unit);
    bool decimal = unit > value && unit == value + strspn(value, "0123456789.");
    unit += strspn(unit, " ");
    for (int index = 0; decimal && index < count; index++)
        if (strcasecmp(unit, units[index].name) == 0)
            return number * units[index].size;
    return NAN;
}

static void parse_bytes(const cli_flag *flag, const char *value, void *field) {
    static const flag_unit units[] = {{"", 1},         {"B", 1},        {"KiB", 0x1p10},
                                      {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"K", 0x1p10},
                                      {"M", 0x1p20},   {"G", 0x1p30},   {"kB", 1e3},
                                      {"MB", 1e6},     {"GB", 1e9}};
    double bytes = quantity(value, units, COUNT_OF(units));
    if (!(bytes <= 0x1p50))
        refuse_value(flag, value, "a size such as 0, 4096, 512KiB or 32MiB, up to 1048576GiB");
    *(int64_t *)field = (int64_t)bytes;
}

static void parse_duration(const cli_flag *flag, const char *value, void *field) {
    static const flag_unit units[] = {{"", 1},   {"ms", 1e-3}, {"s", 1},
                                      {"m", 60}, {"min", 60},  {"h", 3600}};
    double seconds = quantity(value, units, COUNT_OF(units));
    if (!(seconds > 0 && seconds < 1e9))
        refuse_value(flag, value, "a positive time such as 30, 500ms, 5m or 1h");
    *(double *)field = seconds;
}

static void parse_trans(const cli_flag *flag, const char *value, void *field) {
    if (strlen(value) != 2 || strspn(value, "NTnt") != 2)
        refuse_value(flag, value, "NN, NT, TN or TT");
    *(const char **)field = value;
}

static void parse_axis(const cli_flag *flag, const char *value, void *field) {
    for (brim_axis axis = BRIM_AXIS_NONE; axis <= BRIM_AXIS_N; axis++) {
        *(brim_axis *)field = axis;
        if (strcasecmp(value, axis ? brim_axis_name(axis) : "none") == 0)
            return;
    }
    refuse_value(flag, value, "m, n or none");
}

static void parse_type(const cli_flag *flag, const char *value, void *field) {
    require_name(flag, brim_type_from_name(value, field));
    if (*(brim_type *)field >= BRIM_TYPE_INT8 && *(brim_type *)field <= BRIM_TYPE_UINT64)
        refuse_value(flag, value, "a floating-point type");
}

static void parse_precision(const cli_flag *flag, const char *value, void *field) {
    require_name(flag, brim_precision_from_name(value, field));
}

static void parse_scales(const cli_flag *flag, const char *value, void *field) {
    for (cli_scales scales = SCALES_NONE; scales <= SCALES_ROWS; scales++) {
        *(cli_scales *)field = scales;
        if (strcasecmp(value, brim_scales_name(scales)) == 0)
            return;
    }
    refuse_value(flag, value, "none, tensor or rows");
}

static void parse_beta(const cli_flag *flag, const char *value, void *field) {
    char *end = NULL;
    *(double *)field = strtod(value, &end);
    if (end == value || *end || !(fabs(*(double *)field) <= MAX_BETA))
        refuse_value(flag, value, "a number from -1000 to 1000");
}

static void parse_activation(const cli_flag *flag, const char *value, void *field) {
    require_name(flag, brim_activation_from_name(value, field));
}

static void parse_schedule(const cli_flag *flag, const char *value, void *field) {
    require_name(flag, brim_schedule_from_name(value, field));
}

static void parse_launch(const cli_flag *flag, const char *value, void *field) {
    require_name(flag, brim_launch_style_from_name(value, field));
}

static void parse_fixup(const cli_flag *flag, const char *value, void *field) {
    require_name(flag, brim_fixup_from_name(value, field));
}

enum {
    PLAN = COMMAND_PLAN,
    BENCH = COMMAND_BENCH,
    OCCUPANCY = COMMAND_OCCUPANCY,
    BOTH = PLAN | BENCH,
    TUNE = COMMAND_TUNE,
    PRODUCT = BOTH | TUNE,
    ALL = PRODUCT | OCCUPANCY | COMMAND_INFO,
};

#define AT(field) offsetof(options, field)
#define HEADING(commands, text)                                                                    \
    { NULL, NULL, commands, NULL, 0, text }

static const cli_flag flags[] = {
    HEADING(ALL, "Options"),
    {"device", "NAME", ALL, parse_text, AT(device),
     "cpu, cuda:N, opencl:N, or a card to plan for, such as h100 (BRIM_DEVICE, else the best)"},
    {"json", NULL, ALL, parse_switch, AT(json), "print JSON in place of text"},
    {"help", NULL, ALL, parse_switch, AT(help), "print this help"},
    {"top", "N", PLAN, parse_count, AT(top), "show the N best solutions (6)"},
    {"svg", "FILE", PLAN, parse_text, AT(svg), "draw who computes what"},
    {"svg", "FILE", BENCH, parse_text, AT(svg),
     "draw the ratios, or times if just one size varies"},
    {"svg", "FILE", OCCUPANCY, parse_text, AT(svg),
     "draw occupancy against threads, shared memory and registers"},
    {"json-file", "FILE", PRODUCT, parse_text, AT(json_file), "write JSON there too"},
    {"csv", NULL, PRODUCT, parse_switch, AT(csv), "print CSV in place of text"},
    {"csv-file", "FILE", PRODUCT, parse_text, AT(csv_file), "write CSV there too"},
    {"html", "FILE", PRODUCT, parse_text, AT(html), "write a page with plots there too"},
    {"heaviest", "N", PLAN, parse_count, AT(heaviest),
     "only a file's N shapes with the most calls times predicted time"},
    {"heaviest", "N", BENCH | TUNE, parse_count, AT(heaviest),
     "only a file's N shapes with the most calls times predicted time (200 of logs)"},

    HEADING(OCCUPANCY, "A kernel file"),
    {"entry", "NAME", OCCUPANCY, parse_text, AT(entry), "the kernel, if the file has several"},
    {"compiler-option", "TEXT", OCCUPANCY, parse_compiler_option, AT(compiler_options),
     "such as -DN=8; give it once for each"},

    HEADING(OCCUPANCY, "In place of a file"),
    {"arch", "NAME", OCCUPANCY, parse_text, AT(architecture),
     "sm_80, sm_86, sm_87, sm_89, sm_90, sm_100 or sm_120"},
    {"registers", "N", OCCUPANCY, parse_count, AT(registers), "for each thread"},
    {"barriers", "N", OCCUPANCY, parse_count_or_zero, AT(barriers), "for each group (0)"},
    {"compute-units", "N", OCCUPANCY, parse_count, AT(units), "the GPU's SMs, to add its totals"},

    HEADING(OCCUPANCY, "The launch"),
    {"threads", "N", OCCUPANCY, parse_count, AT(threads), "in a group (the recommended size)"},
    {"shared-bytes", "SIZE", OCCUPANCY, parse_bytes, AT(shared_bytes),
     "for each group, beyond what a file declares, such as 4096 or 48KiB (0)"},
    {"cluster-size", "N", OCCUPANCY, parse_count, AT(cluster_size), "in groups (1)"},
    {"percent", "N", OCCUPANCY, parse_percent, AT(percent), "the desired occupancy (100)"},

    HEADING(BENCH | TUNE, "What to time"),
    {"records", "FILE", TUNE, parse_text, AT(records),
     "the records to add to (BRIM_TUNE_FILE, else brim-tuning.txt)"},
    {"budget", "TIME", TUNE, parse_duration, AT(budget_seconds),
     "for all the shapes, such as 30s or 5m (1s for each)"},
    {"again", NULL, TUNE, parse_switch, AT(again), "tune shapes that have records too"},
    {"list", NULL, TUNE, parse_switch, AT(list), "list the records, and why any is not applied"},
    {"peer", "PATH", BENCH, parse_peer, AT(peers),
     "cuBLASLt, CLBlast, a BLAS, or none (the system's); of several, the fastest"},
    {"drop-in", NULL, BENCH, parse_switch, AT(drop_in), "time Brim through libbrim_blas.so"},
    {"rounds", "N", BENCH, parse_count, AT(rounds), "take the median of N bursts (7)"},
    {"best-of", "N", BENCH, parse_count, AT(best_of), "add the best of each side's first N"},
    {"tuned", "FILE", BENCH, parse_text, AT(tuned),
     "add these records' solutions, beside the best of the peer's first 16"},
    {"schedules", NULL, BENCH, parse_switch, AT(schedules), "add a table of every schedule"},
    {"host-time", NULL, BENCH, parse_switch, AT(host_time),
     "add the host's time to plan a shape and to submit a run"},
    {"busy", "N", BENCH | TUNE, parse_count_or_zero, AT(busy),
     "time beside a kernel that holds N SMs (0)"},
    {"candidates", "N", BENCH, parse_count, AT(candidates),
     "time Brim's first N solutions, and give the planner's regret"},
    {"sample", "N", BENCH, parse_count, AT(sample),
     "of those, only the first 12 and a random N of the rest"},
    {"seed", "N", BENCH, parse_seed, AT(seed), "for the data and the sample (1)"},

    HEADING(PRODUCT, "The product"),
    {"trans", "XY", PRODUCT, parse_trans, AT(trans),
     "NN, NT, TN or TT, for A and B as in BLAS (a file's own, else NN)"},
    {"type", "TYPE", PRODUCT, parse_type, AT(product.type),
     "of A and B, such as fp8-e4m3, fp64 or complex-fp32 (bf16 on CUDA, else fp32)"},
    {"b-type", "TYPE", PRODUCT, parse_type, AT(product.b_type), "of B, to mix the two fp8 types"},
    {"out-type", "TYPE", PRODUCT, parse_type, AT(product.out_type),
     "of D and the bias (as --type; bf16 for fp8)"},
    {"precision", "NAME", PRODUCT, parse_precision, AT(product.precision),
     "full, tf32 for fp32, or fast-accumulation for fp8 (full)"},
    {"scales", "KIND", PRODUCT, parse_scales, AT(product.scales),
     "of fp8: none, tensor, or rows for A's rows and B's columns (tensor)"},
    {"beta", "X", PRODUCT, parse_beta, AT(product.beta), "add X times what D held (0)"},
    {"round-up", "N", PRODUCT, parse_count, AT(round_up),
     "raise each size to a multiple of N; cuBLASLt needs 16 for fp8"},
    {"batch", "N", PRODUCT, parse_count, AT(product.batch), "a strided batch of N products"},
    {"bias", "m|n", PRODUCT, parse_axis, AT(product.bias),
     "add a value for each row (m) or column (n)"},
    {"activation", "NAME", PRODUCT, parse_activation, AT(product.activation),
     "relu, gelu, gelu-tanh or silu"},
    {"invariant", "m|n", PRODUCT, parse_axis, AT(product.invariant),
     "batch invariance, with tokens along this axis"},

    HEADING(PRODUCT, "What the planner may do"),
    {"workspace", "SIZE", PRODUCT, parse_bytes, AT(preference.workspace_limit_bytes),
     "the most scratch memory, such as 0 or 512KiB (32MiB)"},
    {"compute-units", "N", PRODUCT, parse_count, AT(preference.compute_units),
     "occupy at most N SMs or threads"},
    {"schedule", "NAME", BOTH, parse_schedule, AT(preference.schedule),
     "data-parallel, split-k, stream-k, one-tile, two-tile or split-tail"},
    {"data-parallel", NULL, BOTH, parse_integer_switch, AT(preference.data_parallel),
     "share no tile, whatever the schedule"},
    {"launch", "STYLE", BOTH, parse_launch, AT(preference.launch),
     "static, dynamic or non-persistent"},
    {"fixup", "NAME", BOTH, parse_fixup, AT(preference.fixup),
     "last-arriver, second-kernel or cluster"},
    {"splits", "N", BOTH, parse_count, AT(preference.splits),
     "the parts of a tile in split-k and split-tail"},
    {"tile", "MxN[xK]", BOTH, parse_tile, AT(preference.tile_m), "such as 128x256x64"},
    {"cluster", "MxN", BOTH, parse_cluster, AT(preference.cluster_m),
     "the tiles that share their loads, such as 2x1"},
    {"workers", "N", BOTH, parse_count, AT(preference.workers), "a fixed grid"},
    {"grid-multiplier", "N", BOTH, parse_count, AT(preference.grid_multiplier),
     "N times the workers that fit at once"},
    {"kernel", "NAME", BOTH, parse_text, AT(preference.kernel),
     "a row of the catalogue, as brim info --json lists them"},
};

enum {
    FIRST_FLAG_CODE = 256 /* what getopt gives for flags[0]: past every character */
};

static _Noreturn void refuse_unknown(const char *word, const char *command) {
    brim_refuse("unknown option %s; see brim %s --help", word, command);
}

options brim_parse_options(command_id command, int argc, char **argv) {
    struct option known[COUNT_OF(flags) + 1] = {{0}};
    int count = 0;
    for (int index = 0; index < COUNT_OF(flags); index++)
        if (flags[index].name && (flags[index].commands & command))
            known[count++] = (struct option){flags[index].name, flags[index].value_name != NULL,
                                             NULL, FIRST_FLAG_CODE + index};

    options given = {.percent = 100, .rounds = 7, .seed = 1};
    given.preference.struct_size = sizeof given.preference;
    given.preference.workspace_limit_bytes = DEFAULT_WORKSPACE_BYTES;
    for (int code; (code = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
        if (code >= FIRST_FLAG_CODE) {
            const cli_flag *found = &flags[code - FIRST_FLAG_CODE];
            /* getopt takes abbreviations, which any new flag might make ambiguous. */
            const char *word = argv[optind - 1 - (optarg == argv[optind - 1])];
            if (strcspn(word + strlen("--"), "=") != strlen(found->name))
                refuse_unknown(word, argv[0]);
            found->parse(found, optarg, (char *)&given + found->offset);
        } else if (code == 'h') {
            given.help = true;
        } else if (optopt >= FIRST_FLAG_CODE) {
            brim_refuse("--%s %s", flags[optopt - FIRST_FLAG_CODE].name,
                        code == ':' ? "needs a value" : "takes no value");
        } else if (isdigit(optopt)) {
            brim_refuse("a size cannot be negative");
        } else {
            const char letter[] = {'-', (char)optopt, '\0'};
            refuse_unknown(optopt ? letter : argv[optind - 1], argv[0]);
        }
    }
    given.arguments = argv + optind;
    given.argument_count = argc - optind;
    return given;
}

void brim_print_flags(command_id command) {
    for (const cli_flag *row = flags; row < flags + COUNT_OF(flags); row++) {
        if (!(row->commands & command))
            continue;
        if (row->name)
            printf("  --%s %-*s%s\n", row->name, 22 - (int)strlen(row->name),
                   row->value_name ? row->value_name : "", row->help);
        else
            printf("\n%s:\n", row->help);
    }
}

brim_device *brim_open_device(options *given, brim_device_info *info) {
    brim_device *device = NULL;
    brim_require(brim_open_named(given->device, &device));
    *info = brim_describe_device(device);
    if (!given->product.type)
        given->product.type = info->backend == BRIM_BACKEND_CUDA ? BRIM_TYPE_BF16 : BRIM_TYPE_FP32;
    if (!given->product.out_type)
        given->product.out_type = brim_usual_out_type(given->product.type);
    return device;
}
