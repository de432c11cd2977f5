/*
 * For, reduce and scan, after the text that glue.h describes. No group ever waits for another.
 *
 * The tree: a leaf is RUN elements, combined in turn. A tile is LEAVES leaves, combined in pairs.
 * The tiles' totals are the elements of the next level, which lies in the workspace. Work-items
 * share out a tile's leaves and groups a level's tiles, so neither's number changes a bit.
 */
#define ITEM ((int)get_local_id(0))
#define ITEMS ((int)get_local_size(0))

#if BRIM_PATTERN == 1

__kernel void brim_for(BRIM_PARAMETERS) {
    for (int64_t index = get_global_id(0); index < brim_count; index += get_global_size(0))
        brim_body(index, BRIM_ARGUMENTS);
}

#else

#define BRIM_LEAVES (1 << BRIM_LEAF_BITS)
#define TILE (BRIM_LEAVES * BRIM_RUN)
#define SCANS (BRIM_PATTERN > 2)
#define IS_EXCLUSIVE (BRIM_PATTERN == 4)
/* Where order is free, a leaf takes every LEAVES-th element, so that items read side by side. */
#define INTERLEAVES (BRIM_COMMUTATIVE && !SCANS)

/* A CPU's compiler vectorises across unrolled leaves, which pays only if they lie side by side. */
#if INTERLEAVES && BRIM_VALUE_BYTES <= 8
#define UNROLL_IF_INTERLEAVED _Pragma("unroll")
#else
#define UNROLL_IF_INTERLEAVED
#endif

/* A level starts `from` values into the workspace, or is the input if that is negative. */
#define LEVEL_PARAMETERS BRIM_BUFFER(workspace), int64_t from, int64_t to, int64_t count
#define PARTIALS ((__global brim_value *)(BRIM_ADDRESS(workspace) + BRIM_COUNTER_BYTES))

/* A scan's initial values join its first element. */
BRIM_FUNCTION brim_value brim_element(__global const brim_value *partials, int64_t from,
                                      int64_t index, BRIM_PARAMETERS) {
    if (from >= 0)
        return partials[from + index];
    const brim_value value = brim_load(index, BRIM_ARGUMENTS);
    return SCANS && index == 0 ? brim_fold(value, BRIM_ARGUMENTS) : value;
}

#define ELEMENT(index) brim_element(partials, from, index, BRIM_ARGUMENTS)

BRIM_FUNCTION int brim_count_leaves(int length) {
    return INTERLEAVES ? min(length, BRIM_LEAVES) : (length + BRIM_RUN - 1) / BRIM_RUN;
}

/* Fills the leaves of the `length` elements that start at `first`. */
BRIM_FUNCTION void brim_fill_leaves(__local brim_value *leaves, __global const brim_value *partials,
                                    int64_t from, int64_t first, int length, BRIM_PARAMETERS) {
    const int step = INTERLEAVES ? BRIM_LEAVES : 1;
    const int spacing = INTERLEAVES ? 1 : BRIM_RUN;
    if (from < 0 && length == TILE && first >= SCANS) { /* as below, but with no tests */
        for (int leaf = ITEM; leaf < BRIM_LEAVES; leaf += ITEMS) {
            const int64_t start = first + leaf * spacing;
            brim_value value = brim_load(start, BRIM_ARGUMENTS);
            UNROLL_IF_INTERLEAVED
            for (int i = 1; i < BRIM_RUN; i++)
                value = brim_combine(value, brim_load(start + i * step, BRIM_ARGUMENTS));
            leaves[leaf] = value;
        }
        return;
    }
    for (int leaf = ITEM; leaf < brim_count_leaves(length); leaf += ITEMS) {
        const int start = leaf * spacing;
        brim_value value = ELEMENT(first + start);
        for (int i = start + step; i < min(length, start + BRIM_RUN * step); i += step)
            value = brim_combine(value, ELEMENT(first + i));
        leaves[leaf] = value;
    }
}

#ifdef BRIM_ONE_PASS
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#define COUNTER_TAG 0xfff5c3a97fb1d46bul

/*
 * The workspace may hold anything, so a live counter is a tag plus its arrivals. The first to come
 * installs that, and the last removes it. An arrival publishes this item's earlier stores, and the
 * last one sees everybody's.
 */
BRIM_FUNCTION bool brim_arrive_last(volatile __global atomic_ulong *counter, ulong total) {
    ulong seen = 0;
    ulong arrived;
    do
        arrived = (seen - COUNTER_TAG < total ? seen - COUNTER_TAG : 0) + 1;
    while (!atomic_compare_exchange_weak_explicit(
        counter, &seen, arrived == total ? 0 : COUNTER_TAG + arrived, memory_order_acq_rel,
        memory_order_relaxed, memory_scope_device));
    return arrived == total;
}
#endif

/* Reduces each tile of a level: into the next level, or into the outputs if there is none. */
__kernel void brim_reduce_tiles(LEVEL_PARAMETERS, BRIM_PARAMETERS) {
    __local brim_value leaves[BRIM_LEAVES];
    __global brim_value *partials = PARTIALS;
    int64_t group = get_group_id(0);
    int64_t groups = get_num_groups(0);
    if (count == 0 && ITEM == 0)
        brim_store(0, brim_start(BRIM_ARGUMENTS), BRIM_ARGUMENTS);
    while (count > 0) {
        const int64_t tiles = (count + TILE - 1) / TILE;
        for (int64_t tile = group; tile < tiles; tile += groups) {
            const int length = (int)min(count - tile * TILE, (int64_t)TILE);
            const int used = brim_count_leaves(length);
            brim_fill_leaves(leaves, partials, from, tile * TILE, length, BRIM_ARGUMENTS);
            for (int step = 1; step < BRIM_LEAVES; step *= 2) {
                barrier(CLK_LOCAL_MEM_FENCE); /* the nodes below are written */
                for (int i = 2 * step * ITEM; i + step < used; i += 2 * step * ITEMS)
                    leaves[i] = brim_combine(leaves[i], leaves[i + step]);
            }
            if (ITEM == 0) { /* which wrote the root */
#if BRIM_STRATEGY == 3
                brim_store_atomically(leaves[0], BRIM_ARGUMENTS);
#else
                if (SCANS || tiles > 1)
                    partials[to + tile] = leaves[0];
                else
                    brim_store(0, brim_fold(leaves[0], BRIM_ARGUMENTS), BRIM_ARGUMENTS);
#endif
            }
            barrier(CLK_LOCAL_MEM_FENCE); /* the leaves are free for the next tile */
        }
        count = 0;
#ifdef BRIM_ONE_PASS
        /* The last group to arrive goes on alone, through the levels above. */
        __local int *goes_on = (__local int *)leaves;
        if (ITEM == 0)
            *goes_on = tiles > 1 &&
                       (groups == 1 ||
                        brim_arrive_last((__global atomic_ulong *)BRIM_ADDRESS(workspace), groups));
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); /* all see what item 0 has seen */
        count = *goes_on ? tiles : 0;
        barrier(CLK_LOCAL_MEM_FENCE); /* all have read the answer */
        from = to;
        to += tiles;
        group = 0;
        groups = 1;
#endif
    }
}

#if SCANS
/* Scans one leaf on from `before`, which holds nothing for the level's first. */
BRIM_FUNCTION void brim_scan_leaf(__global brim_value *partials, int64_t from, int64_t first,
                                  int length, brim_value before, BRIM_PARAMETERS) {
    brim_value own = ELEMENT(first);
    brim_value previous = first > 0 ? before : brim_start(BRIM_ARGUMENTS);
    for (int i = 0; i < length; i++) {
        if (i > 0)
            own = brim_combine(own, ELEMENT(first + i));
        const brim_value result = first > 0 ? brim_combine(before, own) : own;
        if (from >= 0)
            partials[from + first + i] = result;
        else
            brim_store(first + i, IS_EXCLUSIVE ? previous : result, BRIM_ARGUMENTS);
        previous = result;
    }
}

/* The same with no tests, for a whole leaf of the input that is not its first. */
BRIM_FUNCTION void brim_scan_inner_leaf(int64_t first, brim_value before, BRIM_PARAMETERS) {
    brim_value own = brim_load(first, BRIM_ARGUMENTS);
    brim_store(first, IS_EXCLUSIVE ? before : brim_combine(before, own), BRIM_ARGUMENTS);
    for (int i = 1; i < BRIM_RUN; i++) {
        const brim_value next = brim_combine(own, brim_load(first + i, BRIM_ARGUMENTS));
        brim_store(first + i, brim_combine(before, IS_EXCLUSIVE ? own : next), BRIM_ARGUMENTS);
        own = next;
    }
}

/* Scans each tile of a level, on from the level above, which has been scanned already. */
__kernel void brim_scan_tiles(LEVEL_PARAMETERS, BRIM_PARAMETERS) {
    __local brim_value leaves[BRIM_LEAVES];
    __global brim_value *partials = PARTIALS;
    for (int64_t tile = get_group_id(0); tile * TILE < count; tile += get_num_groups(0)) {
        const int length = (int)min(count - tile * TILE, (int64_t)TILE);
        const int used = brim_count_leaves(length);
        brim_fill_leaves(leaves, partials, from, tile * TILE, length, BRIM_ARGUMENTS);

        /* Brent and Kung's scan: up the tree, and down again. */
        for (int level = 0; level < 2 * BRIM_LEAF_BITS - 1; level++) {
            const bool up = level < BRIM_LEAF_BITS;
            const int step = 1 << (up ? level : 2 * BRIM_LEAF_BITS - 2 - level);
            barrier(CLK_LOCAL_MEM_FENCE); /* the level before is written */
            for (int i = (2 * ITEM + (up ? 2 : 3)) * step - 1; i < used; i += 2 * step * ITEMS)
                leaves[i] = brim_combine(leaves[i - step], leaves[i]);
        }
        barrier(CLK_LOCAL_MEM_FENCE); /* each leaf holds all up to its end */

        for (int leaf = ITEM; leaf < used; leaf += ITEMS) {
            brim_value before = leaves[max(leaf - 1, 0)];
            if (tile > 0) {
                const brim_value carry = partials[to + tile - 1];
                before = leaf > 0 ? brim_combine(carry, before) : carry;
            }
            const int64_t first = tile * TILE + leaf * BRIM_RUN;
            const int left = length - leaf * BRIM_RUN;
            if (from < 0 && first > 0 && left >= BRIM_RUN)
                brim_scan_inner_leaf(first, before, BRIM_ARGUMENTS);
            else
                brim_scan_leaf(partials, from, first, min(left, BRIM_RUN), before, BRIM_ARGUMENTS);
        }
        barrier(CLK_LOCAL_MEM_FENCE); /* the leaves are free for the next tile */
    }
}
#endif

#endif
