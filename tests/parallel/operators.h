/* A user's source. CUDA and OpenCL compile it as it is; callbacks.c wraps it for the CPU. */

/* x -> scale * x + shift. Composing them is exact, and not commutative. */
typedef struct affine {
    uint32_t scale;
    uint32_t shift;
} affine;

BRIM_FUNCTION affine compose(affine first, affine second) {
    const affine both = {first.scale * second.scale, first.shift * second.scale + second.shift};
    return both;
}

/* A size that no word divides. */
typedef struct colour {
    uint8_t channel[3];
} colour;

BRIM_FUNCTION colour paint_over(colour below, colour above) {
    for (int i = 0; i < 3; i++)
        below.channel[i] = above.channel[i] ? above.channel[i] : below.channel[i];
    return below;
}

/* A product holds three of these: more registers than 1,024 threads can have. */
typedef struct matrix {
    uint32_t at[6][6];
} matrix;

BRIM_FUNCTION matrix multiply(matrix a, matrix b) {
    matrix product;
    for (int i = 0; i < 6; i++) {
        for (int j = 0; j < 6; j++) {
            uint32_t sum = 0;
            for (int k = 0; k < 6; k++)
                sum += a.at[i][k] * b.at[k][j];
            product.at[i][j] = sum;
        }
    }
    return product;
}

/* Its product and sum could fuse, and its rounding shows any change of order. */
BRIM_FUNCTION float grow(float a, float b) {
    return a * b + a + b;
}

BRIM_FUNCTION uint64_t add(uint64_t a, uint64_t b) {
    return a + b;
}

/* With a zero, this would never end. */
BRIM_FUNCTION uint32_t common_divisor(uint32_t a, uint32_t b) {
    while (a != b) {
        if (a > b)
            a -= b;
        else
            b -= a;
    }
    return a;
}

#define DATA BRIM_GLOBAL float *x, BRIM_GLOBAL const int32_t *y, float scale

BRIM_FUNCTION float scaled_product(int64_t i, DATA) {
    return scale * x[i] * (float)y[i];
}

BRIM_FUNCTION void count_in_bin(int32_t *bins, int64_t i, DATA) {
    bins[y[i] & 15] = x[i] * scale > 1;
}

BRIM_FUNCTION void lowest_in_bin(float *bins, int64_t i, DATA) {
    bins[y[i] & 3] = scale * x[i];
}

BRIM_FUNCTION void add_scaled(int64_t i, DATA) {
    x[i] += scale * (float)y[i];
}

BRIM_FUNCTION uint64_t own_index(int64_t i) {
    return (uint64_t)i;
}
