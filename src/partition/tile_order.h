/* Where in the output each of the partitioner's tiles lies. */
#ifndef BRIM_PARTITION_TILE_ORDER_H
#define BRIM_PARTITION_TILE_ORDER_H

#include "partition/values.h"

/*
 * Tiles are numbered batch by batch, then in bands of `band_rows` rows, column by column within a
 * band. A wave of workers then covers a compact block, and shares rows of A and columns of B.
 */
typedef struct tile_order {
    partition_int rows; /* in tiles */
    partition_int columns;
    partition_int band_rows;
} tile_order;

typedef struct tile_place {
    partition_int batch;
    partition_int row; /* in tiles */
    partition_int column;
} tile_place;

PARTITION_FUNCTION tile_place tile_order_locate(tile_order order, partition_int tile) {
    tile_place place;
    place.batch = partition_divide(tile, order.rows * order.columns);
    tile -= place.batch * order.rows * order.columns;
    const partition_int band = partition_divide(tile, order.band_rows * order.columns);
    tile -= band * order.band_rows * order.columns;
    const partition_int height =
        partition_min(order.band_rows, order.rows - band * order.band_rows);
    place.column = partition_divide(tile, height);
    place.row = band * order.band_rows + tile - place.column * height;
    /* Odd bands run backwards, and so start on the columns of B that are still in cache. */
    if (band & 1)
        place.column = order.columns - 1 - place.column;
    return place;
}

#endif
