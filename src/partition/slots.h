/* Where the contributors to a shared tile leave their partial sums, and count their arrivals. */
#ifndef BRIM_PARTITION_SLOTS_H
#define BRIM_PARTITION_SLOTS_H

#include "partition/partition.h"

/* Whether any tile has more than one contributor. Even shares may all end on tile borders. */
PARTITION_FUNCTION int partition_shares_a_tile(partition p) {
    if (p.shares == 0 || p.splits > 0)
        return p.shares > 0;
    if (p.shares == 1 || p.iterations == 1)
        return 0;
    return p.longer_shares > 0 || p.share_iterations % p.iterations != 0;
}

/* True only if no tile has more than two contributors. */
PARTITION_FUNCTION int partition_shares_in_pairs(partition p) {
    return p.splits > 0 ? p.splits == 2 : p.share_iterations >= p.iterations - 1;
}

/* One counter for each tile that may be shared. */
PARTITION_FUNCTION partition_int partition_counters(partition p) {
    return p.splits > 0 ? p.tiles - p.whole_tiles : p.shares - 1;
}

/* A tile with several contributors is the only one in which its first share ends. */
PARTITION_FUNCTION partition_int partition_counter(partition p, partition_int tile,
                                                   partition_sharers sharers) {
    return p.splits > 0 ? tile - p.whole_tiles : sharers.first_share;
}

/*
 * A slot holds one segment's partial sums. Contributor i of a tile has slot first + i. With
 * `one_for_a_pair`, a tile has one slot, for whichever of its two contributors arrives first: the
 * other keeps its part, and the sum of two does not depend on their order.
 */
PARTITION_FUNCTION partition_int partition_slots(partition p, int one_for_a_pair) {
    if (one_for_a_pair)
        return partition_counters(p);
    if (p.splits > 0)
        return p.shares;
    return p.shares + partition_min(p.tiles - p.whole_tiles, p.shares) - 1;
}

PARTITION_FUNCTION partition_int partition_first_slot(partition p, partition_int tile,
                                                      partition_sharers sharers,
                                                      int one_for_a_pair) {
    if (one_for_a_pair)
        return partition_counter(p, tile, sharers);
    if (p.splits > 0)
        return sharers.first_share;
    /* Shares and tiles both only advance, so their sum tells segments apart. Where there are more
     * tiles than shares, each tile has two contributors at most. */
    return sharers.first_share +
           (p.tiles - p.whole_tiles > p.shares ? sharers.first_share : tile - p.whole_tiles);
}

#endif
