/* The kernel of a program's own code. kernels.cmake puts the headers before it. */
namespace brim_kernels {

DEVICE void run_problem(const parallel_work *work, BRIM_PARAMETERS) {
#if BRIM_PATTERN == PATTERN_FOR
    wait_for_previous_kernel();
    allow_next_kernel();
    const int64_t step = (int64_t)group_count() * group_size();
    for (int64_t index = (int64_t)group_index() * group_size() + own_thread(); index < brim_count;
         index += step)
        brim_body(index, BRIM_ARGUMENTS);
#elif BRIM_PATTERN == PATTERN_REDUCE
    prepare_reduction(work, brim_count, BRIM_ARGUMENTS);
    run_reduction(work, brim_count, BRIM_ARGUMENTS);
#else
    run_scan(work, brim_count, BRIM_ARGUMENTS);
#endif
}

} // namespace brim_kernels

extern "C" __global__ void
brim_parallel(const __grid_constant__ brim_kernels::parallel_work brim_work, BRIM_PARAMETERS) {
    brim_kernels::run_problem(&brim_work, BRIM_ARGUMENTS);
}
