/* A thread's access to values of any type, and the cells that carry them between blocks. */
#include "memory.h"
#include "model_values.h"

#include <string.h>

uint32_t group_size(void) {
    return (uint32_t)the_launch.threads;
}

void *shared_at(uint32_t offset, uint32_t bytes) {
    return shared_locate(running->block, SHARED_RESERVED_BYTES + offset, bytes, sizeof(uint32_t));
}

/* A brim_indexed has 16 bytes and is aligned to 8, so this asks no more of anything that size. */
static void *checked(uint64_t address, uint32_t bytes, access_kind kind) {
    return global_locate(address, bytes, bytes < 8 ? bytes : 8, kind);
}

void *global_target(uint64_t address, uint32_t bytes) {
    return checked(address, bytes, ACCESS_WRITE);
}

const void *global_source(uint64_t address, uint32_t bytes) {
    return checked(address, bytes, ACCESS_READ);
}

/* Anything may happen before an atomic operation. */
static void *reach(uint64_t address, uint32_t bytes) {
    yield();
    return global_locate(address, bytes, bytes, ACCESS_ATOMIC);
}

void cell_load(uint64_t address, uint64_t *low, uint64_t *high) {
    const uint64_t *cell = reach(address, 2 * sizeof *cell);
    flag_polled(address ^ cell[1]);
    *low = cell[0];
    *high = cell[1];
}

void cell_store(uint64_t address, uint64_t low, uint64_t high) {
    uint64_t *cell = reach(address, 2 * sizeof *cell);
    cell[0] = low;
    cell[1] = high;
    flag_changed();
}

uint64_t counter_exchange_if(uint64_t address, uint64_t expected, uint64_t value) {
    uint64_t *counter = reach(address, sizeof *counter);
    const uint64_t before = *counter;
    *counter = before == expected ? value : before;
    return before;
}

uint32_t word_exchange_if(uint64_t address, uint32_t expected, uint32_t value) {
    uint32_t *word = reach(address, sizeof *word);
    const uint32_t before = *word;
    *word = before == expected ? value : before;
    return before;
}

/* A lane with none so far after it keeps its own. */
void take_from_later_lane(void *number, uint32_t bytes, uint32_t distance) {
    const uint32_t lane = running->thread % WARP_THREADS + distance;
    lane_words words = {0};
    memcpy(words, number, bytes);
    const lane_words *lanes = warp_exchange(words);
    if (lane < WARP_THREADS)
        memcpy(number, lanes[lane], bytes);
}
