/* The order of tiles names each place in the output exactly once. */
#include "harness.h"
#include "partition/tile_order.h"

#include <stdlib.h>

enum {
    BATCHES = 3
};

static void check_bijection(tile_order order) {
    test_context("%d x %d tiles in bands of %d", (int)order.rows, (int)order.columns,
                 (int)order.band_rows);
    const int64_t tiles = BATCHES * order.rows * order.columns;
    bool *taken = test_allocate(tiles, sizeof *taken);
    for (int64_t tile = 0; tile < tiles; tile++) {
        const tile_place place = tile_order_locate(order, tile);
        CHECK_EQUAL(place.batch, tile / (order.rows * order.columns));
        CHECK(place.row >= 0 && place.row < order.rows);
        CHECK(place.column >= 0 && place.column < order.columns);
        const int64_t index = (place.batch * order.rows + place.row) * order.columns + place.column;
        CHECK(!taken[index]);
        taken[index] = true;
    }
    free(taken);
}

TEST(each_place_is_named_once) {
    for (int64_t rows = 1; rows <= 20; rows++)
        for (int64_t columns = 1; columns <= 20; columns++)
            for (int64_t band_rows = 1; band_rows <= 22; band_rows++)
                check_bijection((tile_order){rows, columns, band_rows});
}

TEST(a_wave_covers_a_compact_block) {
    for (int64_t tile = 0; tile < 128; tile++) {
        const tile_place place = tile_order_locate((tile_order){64, 64, 8}, tile);
        CHECK(place.row < 8 && place.column < 16);
    }
}

TEST(tiles_past_32_bits_are_placed) {
    const tile_order order = {(INT64_C(1) << 20) + 3, INT64_C(1) << 20, 8};
    const tile_place last = tile_order_locate(order, BATCHES * order.rows * order.columns - 1);
    CHECK_EQUAL(last.batch, BATCHES - 1);
    CHECK_EQUAL(last.row, order.rows - 1);
    CHECK_EQUAL(last.column, order.columns - 1);
}
