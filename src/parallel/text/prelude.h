/* The start of every kernel's text, in CUDA C++ or OpenCL C. The CPU's kernels include it too. */
#ifndef BRIM_PARALLEL_TEXT_PRELUDE_H
#define BRIM_PARALLEL_TEXT_PRELUDE_H

#ifndef INT64_MAX
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long uint64_t;
#endif

#ifdef __CUDACC__
#define BRIM_FUNCTION static __device__ inline __attribute__((unused))
#else
#define BRIM_FUNCTION static inline __attribute__((unused))
#endif

#ifdef __OPENCL_VERSION__
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
/* Whether a product fuses with the sum after it must not depend on the path through a kernel. */
#pragma OPENCL FP_CONTRACT OFF
#define BRIM_GLOBAL __global
#define BRIM_BUFFER(name) __global char *name, int64_t name##_offset
#define BRIM_PASS(name) name, name##_offset
#define BRIM_ADDRESS(name) ((name) + name##_offset)
#define BRIM_SWAP_IF_32(word, old, new) atomic_cmpxchg((__global uint32_t *)(word), old, new)
#define BRIM_SWAP_IF_64(word, old, new) atom_cmpxchg((__global uint64_t *)(word), old, new)
#else
#define BRIM_GLOBAL
#define BRIM_BUFFER(name) char *name
#define BRIM_PASS(name) name
#define BRIM_ADDRESS(name) (name)
#define BRIM_SWAP_IF_32(word, old, new) atomicCAS((unsigned *)(word), old, new)
#define BRIM_SWAP_IF_64(word, old, new) atomicCAS((unsigned long long *)(word), old, new)
#endif

/* The built-in operators, on accumulators. Only a NaN differs from itself. */
#define BRIM_SUM(a, b) ((a) + (b))
#define BRIM_PRODUCT(a, b) ((a) * (b))
#define BRIM_MIN(a, b) ((((b) < (a)) | ((b) != (b))) ? (b) : (a))
#define BRIM_MAX(a, b) ((((b) > (a)) | ((b) != (b))) ? (b) : (a))
#define BRIM_AND(a, b) ((a) & (b))
#define BRIM_OR(a, b) ((a) | (b))
#define BRIM_XOR(a, b) ((a) ^ (b))

/* On pairs of `index` and `value`. Unsigned, the identity's index of -1 loses every tie. */
#define BRIM_PICK(a, b, a_is_better, b_is_better)                                                  \
    ((b_is_better) || (!(a_is_better) && (uint64_t)(b).index < (uint64_t)(a).index) ? (b) : (a))
#define BRIM_BELOW(x, y) ((x) < (y) || ((x) != (x) && (y) == (y)))
#define BRIM_ABOVE(x, y) ((x) > (y) || ((x) != (x) && (y) == (y)))
#define BRIM_ARGMIN(a, b)                                                                          \
    BRIM_PICK(a, b, BRIM_BELOW((a).value, (b).value), BRIM_BELOW((b).value, (a).value))
#define BRIM_ARGMAX(a, b)                                                                          \
    BRIM_PICK(a, b, BRIM_ABOVE((a).value, (b).value), BRIM_ABOVE((b).value, (a).value))

typedef union brim_word {
    uint32_t bits;
    float real;
} brim_word;

BRIM_FUNCTION float brim_from_bf16(uint16_t bits) {
    const brim_word word = {(uint32_t)bits << 16};
    return word.real;
}

/* Both round to nearest even. */
BRIM_FUNCTION uint16_t brim_to_bf16(float real) {
    brim_word word;
    word.real = real;
    return (uint16_t)(real != real ? 0x7fc0 : (word.bits + 0x7fff + (word.bits >> 16 & 1)) >> 16);
}

BRIM_FUNCTION float brim_from_fp16(uint16_t bits) {
    const int32_t magnitude = bits & 0x7fff;
    brim_word tiny;
    tiny.real = (float)magnitude * (1.0f / (1 << 24));
    const uint32_t normal = ((uint32_t)magnitude << 13) + ((magnitude >= 0x7c00 ? 224 : 112) << 23);
    const uint32_t is_tiny = magnitude < 0x400 ? 0xffffffff : 0;
    const brim_word word = {(tiny.bits & is_tiny) | (normal & ~is_tiny) | (bits & 0x8000u) << 16};
    return word.real;
}

BRIM_FUNCTION uint16_t brim_to_fp16(float real) {
    brim_word word;
    word.real = real;
    const uint32_t sign = word.bits >> 16 & 0x8000;
    const uint32_t magnitude = word.bits &= 0x7fffffff;
    word.real += 0.5f; /* whose last place is the smallest fp16 */
    const uint32_t normal = (magnitude - (112 << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    return (uint16_t)(sign | (magnitude > 0x7f800000    ? 0x7e00
                              : magnitude >= 0x47800000 ? 0x7c00
                              : magnitude >= 0x38800000 ? normal
                                                        : word.bits - 0x3f000000));
}

#endif
