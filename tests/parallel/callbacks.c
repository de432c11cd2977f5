/* The functions of operators.h as callbacks, each named NAME_callback. */
#include <stdint.h>

#define BRIM_FUNCTION static inline
#define BRIM_GLOBAL
#include "operators.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type */
#define COMBINE(name, T)                                                                           \
    void name##_callback(void *left, const void *right) {                                          \
        *(T *)left = name(*(T *)left, *(const T *)right);                                          \
    }

#define TRANSFORM(name, T, statement)                                                              \
    void name##_callback(void *values, int64_t begin, int64_t end, void *const *arguments) {       \
        (void)arguments;                                                                           \
        T *value = values;                                                                         \
        for (int64_t i = begin; i < end; i++)                                                      \
            statement;                                                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#define PASSED arguments[0], arguments[1], *(float *)arguments[2]

COMBINE(compose, affine)
COMBINE(paint_over, colour)
COMBINE(multiply, matrix)
COMBINE(grow, float)
COMBINE(add, uint64_t)
COMBINE(common_divisor, uint32_t)
TRANSFORM(scaled_product, float, value[i - begin] = scaled_product(i, PASSED))
TRANSFORM(count_in_bin, int32_t, count_in_bin(value + 16 * (i - begin), i, PASSED))
TRANSFORM(lowest_in_bin, float, lowest_in_bin(value + 4 * (i - begin), i, PASSED))
TRANSFORM(own_index, uint64_t, value[i - begin] = own_index(i))

void add_scaled_callback(int64_t begin, int64_t end, void *const *arguments) {
    for (int64_t i = begin; i < end; i++)
        add_scaled(i, PASSED);
}
