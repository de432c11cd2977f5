/* Barriers of a warp, a block and a cluster, and those in shared memory. */
#include "compiler/compiled_kernel.h"
#include "memory.h"
#include "model_primitives.h"

#include <string.h>

static void release_if_complete(barrier *gate, int32_t live) {
    if (gate->arrived == 0 || gate->arrived < (gate->expected ? gate->expected : live))
        return;
    gate->arrived = 0;
    gate->phase++;
    wake_all(&gate->waiters);
}

/* Gives the phase that the thread arrived in. */
static uint32_t arrive(barrier *gate, int32_t live) {
    const uint32_t phase = gate->phase;
    gate->arrived++;
    release_if_complete(gate, live);
    return phase;
}

static void await_phase(barrier *gate, uint32_t phase, const char *what, uint32_t where) {
    if (gate->phase == phase)
        sleep_on(&gate->waiters, what, where);
}

static warp *own_warp(void) {
    return &running->block->warps[running->thread / WARP_THREADS];
}

void leave_barriers(void) {
    cluster *own = running->block->cluster;
    release_if_complete(&own_warp()->barrier, own_warp()->live);
    release_if_complete(&running->block->named[0], running->block->live);
    release_if_complete(&own->barrier, own->live);
}

void sync_warp(void) {
    barrier *gate = &own_warp()->barrier;
    await_phase(gate, arrive(gate, own_warp()->live), "the rest of warp", warp_index());
}

const lane_words *warp_exchange(const lane_words words) {
    lane_words *lanes = own_warp()->exchanged[own_warp()->barrier.phase % 2];
    memcpy(lanes[running->thread % WARP_THREADS], words, sizeof *lanes);
    sync_warp();
    return (const lane_words *)lanes;
}

void sync_threads(uint32_t id, uint32_t threads) {
    if (id >= NAMED_BARRIERS || threads == 0 || threads % WARP_THREADS)
        fault("barrier %u for %u threads: there are 16 barriers, for whole warps", id, threads);
    barrier *gate = &running->block->named[id];
    if (gate->arrived && gate->expected != (int32_t)threads)
        fault("barrier %u is in use for %d threads, not %u", id, gate->expected, threads);
    gate->expected = (int32_t)threads;
    await_phase(gate, arrive(gate, gate->expected), "barrier", id);
    running->synced = ++now;
}

void model_sync_block(void) {
    barrier *gate = &running->block->named[0];
    gate->expected = 0;
    await_phase(gate, arrive(gate, running->block->live), "barrier", 0);
    running->synced = ++now;
}

void cluster_arrive_relaxed(void) {
    if (running->has_unfenced_mbarrier)
        fault("a relaxed arrival does not publish an mbarrier that has had no fence");
    cluster *own = running->block->cluster;
    running->cluster_phase = arrive(&own->barrier, own->live);
}

void cluster_arrive(void) {
    running->cluster_released = ++now;
    fence_barrier_init();
    cluster_arrive_relaxed();
}

void cluster_wait(void) {
    await_phase(&running->block->cluster->barrier, running->cluster_phase,
                "the cluster's barrier, in phase", running->cluster_phase);
    running->synced = ++now;
}

/* It lives in the kernel's own 8 bytes, so that using it early or writing over it shows. */
typedef struct mbarrier {
    uint64_t magic : 15;
    uint64_t parity : 1;
    uint64_t arrivals : 13;
    uint64_t pending : 13;
    int64_t pending_bytes : 22;
} mbarrier;

enum {
    MBARRIER_MAGIC = 0x5A3C,
    MAX_ARRIVALS = (1 << 13) - 1,
    MAX_PENDING_BYTES = (1 << 20) - 1,
};

static mbarrier *mbarrier_at(const block *owner, uint32_t offset) {
    mbarrier *state = (mbarrier *)shared_locate(owner, offset, sizeof *state, sizeof *state);
    if (state->magic != MBARRIER_MAGIC)
        fault("the mbarrier at %#x of block %u is not initialised", offset, owner->index);
    return state;
}

void mbarrier_check(const block *owner, uint32_t offset) {
    mbarrier_at(owner, offset);
}

static fibre **waiters_of(block *owner, uint32_t offset) {
    return &owner->mbarrier_waiters[offset / sizeof(mbarrier) % MBARRIER_LISTS];
}

static void update(block *owner, uint32_t offset, uint32_t arrivals, int64_t bytes) {
    mbarrier *state = mbarrier_at(owner, offset);
    const int64_t pending_bytes = state->pending_bytes + bytes;
    if (state->pending < arrivals)
        fault("the mbarrier at %#x of block %u gets more than its %u arrivals in one phase", offset,
              owner->index, (unsigned)state->arrivals);
    if (pending_bytes > MAX_PENDING_BYTES || pending_bytes < -MAX_PENDING_BYTES)
        fault("the mbarrier at %#x of block %u counts too many bytes", offset, owner->index);
    state->pending -= arrivals;
    state->pending_bytes = pending_bytes;
    if (state->pending || state->pending_bytes)
        return;
    state->parity ^= 1;
    state->pending = state->arrivals;
    wake_all(waiters_of(owner, offset));
}

void mbarrier_complete_bytes(block *owner, uint32_t offset, uint32_t bytes) {
    update(owner, offset, 0, -(int64_t)bytes);
}

void barrier_init(uint32_t address, uint32_t arrivals) {
    if (arrivals < 1 || arrivals > MAX_ARRIVALS)
        fault("an mbarrier's arrivals (%u) must be from 1 to %d", arrivals, MAX_ARRIVALS);
    mbarrier *state = (mbarrier *)shared_locate(running->block, shared_own_offset(address),
                                                sizeof *state, sizeof *state);
    *state = (mbarrier){.magic = MBARRIER_MAGIC, .arrivals = arrivals, .pending = arrivals};
    running->has_unfenced_mbarrier = true;
}

void fence_barrier_init(void) {
    running->has_unfenced_mbarrier = false;
}

/* Whoever an arrival frees may run at once. */
void barrier_arrive_expecting(uint32_t address, uint32_t bytes) {
    update(running->block, shared_own_offset(address), 1, bytes);
    yield();
}

void barrier_arrive(uint32_t address) {
    barrier_arrive_expecting(address, 0);
}

void barrier_arrive_at_peer(uint32_t address) {
    update(shared_owner(address), shared_offset(address), 1, 0);
    yield();
}

void barrier_wait(uint32_t address, uint32_t parity) {
    if (parity > 1)
        fault("an mbarrier's parity (%u) must be 0 or 1", parity);
    const uint32_t offset = shared_own_offset(address);
    while (mbarrier_at(running->block, offset)->parity == parity)
        sleep_on(waiters_of(running->block, offset), "the mbarrier at", offset);
    running->synced = ++now;
}
