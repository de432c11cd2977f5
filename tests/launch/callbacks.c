/* The kernels of kernels.cu, for the CPU. */
#include <brim/kernel.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

/* A callback is not told the grid's size, so this one takes its width and height. */
void number(const brim_group_range *range, void *const *arguments) {
    const int32_t *size = arguments[0];
    atomic_int *items = arguments[1];
    const int64_t amount = *(const int64_t *)arguments[2];
    for (int64_t z = range->begin[2]; z < range->end[2]; z++) {
        for (int64_t y = range->begin[1]; y < range->end[1]; y++) {
            for (int64_t x = range->begin[0]; x < range->end[0]; x++) {
                const int64_t index = (z * size[1] + y) * size[0] + x;
                items[index] += (int)(index + amount);
            }
        }
    }
}

void reverse(const brim_group_range *range, void *const *arguments) {
    const int32_t count = *(const int32_t *)arguments[1];
    int32_t *data = (int32_t *)arguments[0] + range->group[0] * count;
    const int32_t *copy = memcpy(range->local_memory, data, count * sizeof *data);
    for (int32_t i = 0; i < count; i++)
        data[i] = copy[count - 1 - i];
}

void meet(const brim_group_range *range, void *const *arguments) {
    (void)range;
    atomic_int *counts = arguments[0];
    counts[0]++;
    while (counts[0] < *(const int32_t *)arguments[1])
        sched_yield();
    counts[1]++;
}
