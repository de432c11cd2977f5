/* Conversions between fp32 and the 16-bit types. */
#include "model_numbers.h"

#include <math.h>

enum {
    SIGN = 0x8000,
    CANONICAL_NAN = 0x7FFF,
    FP16_INFINITY = 0x7C00,
};

float float_from_fp16(uint32_t half) {
    const uint32_t magnitude = (half & 0x7FFF) << 13;
    const float value = (half & FP16_INFINITY) == FP16_INFINITY
                            ? float_from_bits(magnitude | 0x7F800000)
                            : float_from_bits(magnitude) * 0x1p112F;
    return half & SIGN ? -value : value;
}

static uint32_t shift_to_nearest_even(uint32_t bits, int dropped) {
    return (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

static uint32_t to_fp16(float value) {
    const uint32_t sign = float_bits(value) >> 16 & SIGN;
    const float magnitude = fabsf(value);
    if (isnan(value))
        return CANONICAL_NAN;
    if (magnitude >= 65520.0F)
        return sign | FP16_INFINITY;
    if (magnitude < 0x1p-14F)
        return sign | (uint32_t)lrintf(magnitude * 0x1p24F);
    return sign | shift_to_nearest_even(float_bits(magnitude * 0x1p-112F), 13);
}

static uint32_t to_bf16(float value) {
    return isnan(value) ? CANONICAL_NAN : shift_to_nearest_even(float_bits(value), 16);
}

uint32_t pack_fp16(float first, float second) {
    return to_fp16(first) | to_fp16(second) << 16;
}

uint32_t pack_bf16(float first, float second) {
    return to_bf16(first) | to_bf16(second) << 16;
}
