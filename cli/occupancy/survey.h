/* What brim occupancy finds out about a kernel, and the ways to show it. */
#ifndef BRIM_CLI_OCCUPANCY_SURVEY_H
#define BRIM_CLI_OCCUPANCY_SURVEY_H

#include "options.h"

enum {
    MAX_CURVE_POINTS = 256
};

typedef enum curve_axis {
    BY_THREADS,
    BY_SHARED_BYTES,
    BY_REGISTERS,
    CURVE_AXES,
} curve_axis;

/* The answers as one quantity rises and the others stay. It is empty if that one cannot vary. */
typedef struct curve {
    int count;
    int64_t chosen; /* the quantity in the launch that was asked about */
    int64_t values[MAX_CURVE_POINTS];
    brim_residency answers[MAX_CURVE_POINTS];
} curve;

typedef struct survey {
    const options *given;
    brim_device_info device; /* with --arch, only its architecture and back end */
    brim_kernel_info kernel;
    brim_kernel_limits limits;
    brim_grid grid;
    brim_residency residency;
    curve curves[CURVE_AXES];
} survey;

/* With --arch alone, nothing says how many compute units there are. */
static inline bool knows_the_whole_device(const survey *result) {
    return !result->given->architecture || result->given->units;
}

/* source.c: compiles the file that the options name, or exits with the compiler's log. */
brim_kernel *brim_compile_kernel_file(const options *given, brim_device_info *device);

/* report.c */
short_text brim_survey_subject(const survey *result);
void brim_print_survey(const survey *result);
void brim_print_survey_json(const survey *result);

/* picture.c */
void brim_draw_survey(FILE *file, const survey *result);

#endif
