/* Copies inputs that TMA cannot take into aligned lines in the workspace. */
#include "gemm/cuda/kernels/fetch.h"
#include "gemm/cuda/kernels/shape.h"
#include "partition/values.h"

/* A warp copies PACK_ELEMENTS of each of FETCH_RUNS lines, eight apart. */
DEVICE void pack_piece(const pack_job *job, int64_t piece) {
    const int64_t across = partition_divide_up(job->source.length, PACK_ELEMENTS);
    const int64_t down = partition_divide_up(job->source.lines, PACK_LINES);
    const int64_t band = partition_divide(piece, across);
    const int64_t batch = partition_divide(band, down);
    const int64_t line = (band - batch * down) * PACK_LINES + thread_index() / 32;
    const int64_t position = (piece - band * across) * PACK_ELEMENTS + thread_index() % 32 * 8;
    const uint64_t to =
        job->destination + batch * job->batch_bytes + line * job->line_bytes + 2 * position;

    fetch f;
    wait_for_previous_kernel();
    allow_next_kernel();
    start_fetch(&job->source, (uint32_t)batch, line, 8, position, FETCH_RUNS, &f);
    UNROLL for (int run = 0; run < FETCH_RUNS; run++) {
        finish_fetch(&f, run);
        /* Whole sectors are written, so that L2 need not fetch the rest of one. */
        if ((position & ~15) < job->source.length && line + 8 * run < job->source.lines)
            global_store4(to + 8 * run * job->line_bytes, f.words[run]);
    }
}

DEVICE void pack(const pack_parameters *p) {

    const int64_t first_pieces = p->jobs[0].pieces;
    NO_UNROLL for (int64_t piece = group_index(); piece < first_pieces + p->jobs[1].pieces;
                   piece += group_count())
        pack_piece(&p->jobs[piece >= first_pieces],
                   piece - (piece >= first_pieces ? first_pieces : 0));
}

DEFINE_KERNEL(gemm_pack, pack_parameters, HELPER_THREADS, 4, pack)
