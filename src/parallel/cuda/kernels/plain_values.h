/*
 * The built-in operators on one kind of element, under the names that glue.h gives a program's own.
 *
 *   ELEMENT_BITS   8, 16, 32 or 64
 *   ELEMENT_KIND   KIND_integer, KIND_float or KIND_bfloat
 *   FAMILY         FAMILY_sum; FAMILY_any, which reads the operator at run time; or FAMILY_indexed
 *
 * Signs, and which end of the order is wanted, are in the bits that the host has each element flip.
 */
#ifndef BRIM_PARALLEL_CUDA_KERNELS_PLAIN_VALUES_H
#define BRIM_PARALLEL_CUDA_KERNELS_PLAIN_VALUES_H

#include "parallel/cuda/kernels/layout.h"
#include "parallel/cuda/kernels/primitives.h"

#define BRIM_PARAMETERS const plain_parameters *plain
#define BRIM_ARGUMENTS plain
#define COMBINE(left, right) combine(left, right, plain)
#define STORE_ATOMICALLY(value) store_atomically(value, plain)
#define OPERATOR (FAMILY == FAMILY_any ? plain->op : FAMILY == FAMILY_sum ? PLAIN_SUM : PLAIN_MIN)
#define FLIP ((element)(FAMILY == FAMILY_sum ? 0 : plain->flip))

/* An element is kept as bits, and combined as a number. */
#if ELEMENT_BITS == 8
typedef uint8_t element;
#elif ELEMENT_BITS == 16
typedef uint16_t element;
#elif ELEMENT_BITS == 32
typedef uint32_t element;
#else
typedef unsigned long long element;
#endif

#if ELEMENT_KIND == KIND_integer && ELEMENT_BITS == 64
typedef element number;
#elif ELEMENT_KIND == KIND_integer
typedef uint32_t number;
#elif ELEMENT_BITS == 64
typedef double number;
#else
typedef float number;
#endif

typedef union number_bits {
    element bits;
    number value;
} number_bits;

DEVICE number number_of(element bits, BRIM_PARAMETERS) {
    const number_bits flipped = {(element)(bits ^ FLIP)};
#if ELEMENT_KIND == KIND_integer
    return flipped.bits;
#elif ELEMENT_KIND == KIND_bfloat
    return float_from_bits((uint32_t)flipped.bits << 16);
#elif ELEMENT_BITS == 16
    return float_from_fp16(flipped.bits);
#else
    return flipped.value;
#endif
}

DEVICE element element_of(number value, BRIM_PARAMETERS) {
#if ELEMENT_KIND == KIND_integer
    return (element)value ^ FLIP;
#elif ELEMENT_KIND == KIND_bfloat
    return (element)pack_bf16(value, 0) ^ FLIP;
#elif ELEMENT_BITS == 16
    return (element)pack_fp16(value, 0) ^ FLIP;
#else
    number_bits same;
    same.value = value;
    return same.bits ^ FLIP;
#endif
}

/* What leaves every bit of any other number as it is. */
DEVICE number neutral_number(BRIM_PARAMETERS) {
    if (OPERATOR == PLAIN_PRODUCT)
        return 1;
#if ELEMENT_KIND == KIND_integer
    return OPERATOR == PLAIN_MIN || OPERATOR == PLAIN_AND ? ~(number)0 : 0;
#else
    return float_from_bits(OPERATOR == PLAIN_MIN ? 0x7f800000U : 0x80000000U);
#endif
}

/* A NaN comes before everything else. */
DEVICE int precedes(number first, number second) {
#if ELEMENT_KIND == KIND_integer
    return first < second;
#else
    return second == second && !(second <= first);
#endif
}

#if FAMILY == FAMILY_indexed

typedef struct __attribute__((aligned(16))) brim_value {
    uint64_t index; /* all ones for no element, so that it loses a tie */
    number key;
} brim_value;

typedef struct result {
    uint64_t index;
    uint64_t bits;
} result;

DEVICE brim_value value_of(element bits, int64_t index, BRIM_PARAMETERS) {
    const brim_value value = {(uint64_t)index, number_of(bits, plain)};
    return value;
}

DEVICE brim_value neutral_value(BRIM_PARAMETERS) {
    const brim_value value = {~(uint64_t)0, neutral_number(plain)};
    return value;
}

DEVICE brim_value value_of_result(result stored, BRIM_PARAMETERS) {
    const int64_t index = (int64_t)stored.index;
    return index < 0 ? neutral_value(plain) : value_of((element)stored.bits, index, plain);
}

DEVICE result result_of(brim_value value, BRIM_PARAMETERS) {
    const result stored = {value.index, element_of(value.key, plain)};
    return stored;
}

DEVICE brim_value combine(brim_value left, brim_value right, BRIM_PARAMETERS) {
    (void)plain;
    const int wins =
        right.index < left.index ? !precedes(left.key, right.key) : precedes(right.key, left.key);
    return wins ? right : left;
}

#else

typedef number brim_value;
typedef element result;

#define value_of(bits, index, plain) number_of(bits, plain)
#define neutral_value neutral_number
#define value_of_result number_of
#define result_of element_of

DEVICE brim_value combine(brim_value left, brim_value right, BRIM_PARAMETERS) {
    brim_value value = left + right;
    value = OPERATOR == PLAIN_PRODUCT ? left * right : value;
    value = OPERATOR == PLAIN_MIN ? (precedes(right, left) ? right : left) : value;
#if ELEMENT_KIND == KIND_integer
    value = OPERATOR == PLAIN_AND ? left & right : value;
    value = OPERATOR == PLAIN_XOR ? left ^ right : value;
#endif
    return value;
}

#endif

DEVICE brim_value initial_value(BRIM_PARAMETERS) {
    if (!plain->initial)
        return neutral_value(plain);
    return value_of_result(*(const result *)global_source(plain->initial, sizeof(result)), plain);
}

DEVICE brim_value brim_fold(brim_value value, BRIM_PARAMETERS) {
    return COMBINE(initial_value(plain), value);
}

/* The sum of nothing is +0, though only -0 is neutral. */
DEVICE brim_value brim_start(BRIM_PARAMETERS) {
    if (OPERATOR == PLAIN_SUM && !plain->initial)
        return value_of(0, 0, plain);
    return initial_value(plain);
}

DEVICE void brim_store(int64_t index, brim_value value, BRIM_PARAMETERS) {
    *(result *)global_target(plain->output + index * sizeof(result), sizeof(result)) =
        result_of(value, plain);
}

/* The front end allows atomics only on results of 4 or 8 bytes. */
DEVICE void store_atomically(brim_value value, BRIM_PARAMETERS) {
#if FAMILY == FAMILY_sum && ELEMENT_BITS >= 32
    add_atomically(plain->output, value);
#elif FAMILY == FAMILY_any && ELEMENT_BITS >= 32
    if (OPERATOR == PLAIN_SUM) {
        add_atomically(plain->output, value);
        return;
    }
    for (element expected = element_of(neutral_number(plain), plain);;) {
        const element wanted = element_of(COMBINE(number_of(expected, plain), value), plain);
        const element seen =
            ELEMENT_BITS == 32
                ? word_exchange_if(plain->output, (uint32_t)expected, (uint32_t)wanted)
                : counter_exchange_if(plain->output, expected, wanted);
        if (seen == expected || element_of(COMBINE(number_of(seen, plain), value), plain) == seen)
            return;
        expected = seen;
    }
#else
    (void)value;
    (void)plain;
#endif
}

#endif
