#include "bench/rig.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

double brim_random_uniform(uint64_t *state) {
    uint64_t bits = *state += 0x9E3779B97F4A7C15U; /* SplitMix64 */
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return ((double)((bits ^ (bits >> 31)) >> 12) + 0.5) * 0x1p-52;
}

static double random_normal(uint64_t *state) {
    double radius = sqrt(-2 * log(brim_random_uniform(state)));
    return radius * cos(2 * M_PI * brim_random_uniform(state));
}

typedef union element_bits {
    double fp64;
    float fp32;
    uint32_t word;
    uint16_t half;
} element_bits;

double brim_element_value(brim_type type, const void *element) {
    element_bits bits = {0};
    memcpy(&bits, element, (size_t)brim_type_bytes(type));
    if (type == BRIM_TYPE_FP64)
        return bits.fp64;
    if (type == BRIM_TYPE_BF16)
        bits.word = (uint32_t)bits.half << 16;
    if (type != BRIM_TYPE_FP16)
        return bits.fp32;
    int exponent = (bits.half >> 10) & 31;
    int fraction = bits.half & 1023;
    double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31)
        size = fraction ? NAN : INFINITY;
    return bits.half >> 15 ? -size : size;
}

/* The value must be in the type's range. */
static void store_element(brim_type type, double value, void *element) {
    element_bits bits = {.fp32 = (float)value};
    if (type == BRIM_TYPE_FP64) {
        bits.fp64 = value;
    } else if (type == BRIM_TYPE_BF16) {
        bits.half = (uint16_t)((bits.word + 0x8000) >> 16);
    } else if (type == BRIM_TYPE_FP16) {
        uint32_t normal = ((bits.word & 0x7FFFFFFF) - (112U << 23) + 0x1000) >> 13;
        uint32_t size = fabs(value) < 0x1p-14 ? (uint32_t)lrint(fabs(value) * 0x1p24) : normal;
        bits.half = (uint16_t)((value < 0 ? 0x8000 : 0) | size);
    }
    memcpy(element, &bits, (size_t)brim_type_bytes(type));
}

/* Fills at least one period, by copies that double on the device, and gives the period's values. */
static double *fill(const bench_rig *rig, char **memory, int64_t bytes, brim_type type,
                    uint64_t *seed) {
    int64_t element_bytes = brim_type_bytes(type);
    int64_t filled = POOL_PERIOD * element_bytes;
    double *values = brim_allocate(POOL_PERIOD, sizeof *values);
    char *block = brim_allocate((size_t)filled, 1);
    for (int index = 0; index < POOL_PERIOD; index++) {
        store_element(type, random_normal(seed), block + index * element_bytes);
        values[index] = brim_element_value(type, block + index * element_bytes);
    }
    *memory = rig->allocate(bytes > filled ? bytes : filled);
    brim_require(brim_buffer_write(rig->queue, brim_rig_buffer(rig, *memory), block, filled));
    free(block);
    for (; filled < bytes; filled *= 2)
        rig->copy(*memory + filled, *memory, filled < bytes - filled ? filled : bytes - filled);
    return values;
}

/* In floating point, as the sizes of a shape that is refused may overflow. */
typedef struct footprint {
    double a_bytes;
    double b_bytes;
    double d_bytes;
    double sets;
} footprint;

static double padded_bytes(int64_t rows, int64_t columns, brim_type type, const options *given) {
    double bytes = (double)rows * (double)columns * fmax(given->batch, 1) * brim_type_bytes(type);
    return ceil(bytes / POOL_ALIGNMENT_BYTES) * POOL_ALIGNMENT_BYTES;
}

static footprint footprint_of(const bench_rig *rig, const cli_shape *shape, const options *given) {
    footprint result = {padded_bytes(shape->m, shape->k, given->type, given),
                        padded_bytes(shape->k, shape->n, given->type, given),
                        padded_bytes(shape->m, shape->n, given->out_type, given), 0};
    double set_bytes = result.a_bytes + result.b_bytes + result.d_bytes;
    result.sets =
        fmin(fmax(2, ceil((double)rig->rotation_bytes / set_bytes)), rig->careful.max_calls);
    return result;
}

bench_pool brim_pool_create(const bench_rig *rig, const cli_suite *suites, int suite_count,
                            const options *given) {
    brim_device_info device = brim_describe_device(brim_queue_device(rig->queue));
    bench_pool result = {.rig = rig, .workspace_bytes = given->preference.workspace_limit_bytes};
    double input_bytes = 0;
    double output_bytes = 0;
    double bias_bytes = 0;
    for (const cli_suite *suite = suites; suite < suites + suite_count; suite++) {
        for (const cli_shape *shape = suite->shapes; shape < suite->shapes + suite->count;
             shape++) {
            footprint needs = footprint_of(rig, shape, given);
            input_bytes = fmax(input_bytes, needs.sets * (needs.a_bytes + needs.b_bytes));
            output_bytes = fmax(output_bytes, needs.sets * needs.d_bytes);
            int64_t bias_length = given->bias == BRIM_AXIS_M ? shape->m : shape->n;
            bias_bytes = fmax(bias_bytes, (double)bias_length * brim_type_bytes(given->out_type));
            double total = input_bytes + output_bytes + (double)result.workspace_bytes;
            if (total > (double)device.memory_bytes)
                brim_die("%s needs %s for two or more sets of operands and the workspace, but %s "
                         "has %s",
                         brim_shape_text(shape).text, brim_bytes_text(total).text, device.name,
                         brim_bytes_text((double)device.memory_bytes).text);
        }
    }

    uint64_t seed = (uint64_t)given->seed;
    result.values =
        fill(rig, &result.inputs, (int64_t)input_bytes, brim_part_type(given->type), &seed);
    if (given->bias)
        result.bias_values =
            fill(rig, &result.bias, (int64_t)bias_bytes, brim_part_type(given->out_type), &seed);
    result.outputs = rig->allocate((int64_t)output_bytes);
    rig->poison(result.outputs, (int64_t)output_bytes);
    if (result.workspace_bytes) {
        result.workspace = rig->allocate(result.workspace_bytes);
        rig->poison(result.workspace, result.workspace_bytes);
    }
    brim_require(brim_queue_finish(rig->queue));
    return result;
}

void brim_pool_free(bench_pool *pool) {
    free(pool->values);
    free(pool->bias_values);
}

workload brim_workload_create(const bench_pool *pool, const cli_shape *shape,
                              const options *given) {
    footprint needs = footprint_of(pool->rig, shape, given);
    workload work = {.pool = pool,
                     .shape = *shape,
                     .problem = brim_shape_problem(shape, given),
                     .a_bytes = (int64_t)needs.a_bytes,
                     .b_bytes = (int64_t)needs.b_bytes,
                     .d_bytes = (int64_t)needs.d_bytes,
                     .sets = (int)needs.sets};
    brim_choose_samples(&work, (uint64_t)given->seed);
    return work;
}

operand_set brim_workload_set(const workload *work, int index) {
    char *a = work->pool->inputs + index * (work->a_bytes + work->b_bytes);
    return (operand_set){a, a + work->a_bytes, work->pool->outputs + index * work->d_bytes};
}
