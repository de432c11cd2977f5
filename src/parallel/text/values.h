/*
 * The functions that glue.h promises for a reduce or a scan. Before this text, glue.c lists the
 * terms in BRIM_TERMS, and gives each term k:
 *   brim_type_k, brim_result_k     one value as it is combined, and as an output holds it
 *   brim_pack_k, brim_unpack_k     from the first to the second, and back
 *   brim_combine_k, brim_load_k
 */
#define BRIM_MEMBER(k, width, alignment, bits)                                                     \
    brim_type_##k term_##k[width] __attribute__((aligned(alignment)));
typedef struct brim_value {
    BRIM_TERMS(BRIM_MEMBER)
} brim_value;

#define BRIM_EACH(width) for (int i = 0; i < (width); i++)
#define BRIM_INITIAL(k)                                                                            \
    brim_unpack_##k(((BRIM_GLOBAL const brim_result_##k *)BRIM_ADDRESS(brim_initial_##k))[i])
#define BRIM_OUTPUT(k) ((BRIM_GLOBAL brim_result_##k *)BRIM_ADDRESS(brim_output_##k))

BRIM_FUNCTION brim_value brim_identity(void) {
    const union {
        uint32_t words[BRIM_VALUE_BYTES / 4];
        brim_value value;
    } identity = {{BRIM_IDENTITY_WORDS}};
    return identity.value;
}

#define BRIM_LOAD(k, width, alignment, bits) brim_load_##k(value.term_##k, index, BRIM_ARGUMENTS);
BRIM_FUNCTION brim_value brim_load(int64_t index, BRIM_PARAMETERS) {
    brim_value value = brim_identity();
    BRIM_TERMS(BRIM_LOAD)
    return value;
}

#define BRIM_COMBINE(k, width, alignment, bits)                                                    \
    BRIM_EACH(width) left.term_##k[i] = brim_combine_##k(left.term_##k[i], right.term_##k[i]);
BRIM_FUNCTION brim_value brim_combine(brim_value left, brim_value right) {
    BRIM_TERMS(BRIM_COMBINE)
    return left;
}

#define BRIM_FOLD(k, width, alignment, bits)                                                       \
    if (brim_initial_##k)                                                                          \
        BRIM_EACH(width) value.term_##k[i] = brim_combine_##k(BRIM_INITIAL(k), value.term_##k[i]);
BRIM_FUNCTION brim_value brim_fold(brim_value value, BRIM_PARAMETERS) {
    BRIM_TERMS(BRIM_FOLD)
    return value;
}

#define BRIM_START(k, width, alignment, bits)                                                      \
    if (brim_initial_##k)                                                                          \
        BRIM_EACH(width) value.term_##k[i] = BRIM_INITIAL(k);
BRIM_FUNCTION brim_value brim_start(BRIM_PARAMETERS) {
    brim_value value = brim_identity();
    BRIM_TERMS(BRIM_START)
    return value;
}

#define BRIM_STORE(k, width, alignment, bits)                                                      \
    BRIM_EACH(width) BRIM_OUTPUT(k)[index * (width) + i] = brim_pack_##k(value.term_##k[i]);
BRIM_FUNCTION void brim_store(int64_t index, brim_value value, BRIM_PARAMETERS) {
    BRIM_TERMS(BRIM_STORE)
}

#if BRIM_STRATEGY == 3
/* The first swap only reads, as a plain read would race. Others fail only if one succeeded. */
#define BRIM_STORE_ATOMICALLY(k, width, alignment, bits)                                           \
    BRIM_EACH(width) {                                                                             \
        union {                                                                                    \
            uint##bits##_t word;                                                                   \
            brim_result_##k result;                                                                \
        } seen = {BRIM_SWAP_IF_##bits(BRIM_OUTPUT(k) + i, 0, 0)}, next;                            \
        for (uint##bits##_t guess = ~seen.word; guess != seen.word;) {                             \
            guess = seen.word;                                                                     \
            next.result =                                                                          \
                brim_pack_##k(brim_combine_##k(brim_unpack_##k(seen.result), value.term_##k[i]));  \
            seen.word = BRIM_SWAP_IF_##bits(BRIM_OUTPUT(k) + i, guess, next.word);                 \
        }                                                                                          \
    }
BRIM_FUNCTION void brim_store_atomically(brim_value value, BRIM_PARAMETERS) {
    BRIM_TERMS(BRIM_STORE_ATOMICALLY)
}
#endif
