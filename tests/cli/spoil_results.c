/* Preloaded into brim bench, this spoils Brim's results in the way that SPOIL names.
 * They are SPOIL_ELEMENTS floats, of which a complex element has two. */
#include <brim/brim.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

brim_status brim_gemm_run(const brim_gemm_plan *plan, brim_queue *queue,
                          const brim_gemm_operands *operands) {
    static int calls;
    const char *way = getenv("SPOIL");
    const char *elements = getenv("SPOIL_ELEMENTS");
    if (!way || !elements)
        abort();
    long count = strtol(elements, NULL, 10);
    brim_gemm_solution solution = {.struct_size = sizeof solution};
    brim_gemm_plan_get_solution(plan, &solution);
    if (strcmp(way, "only-the-first-calls-write") == 0 && ++calls > 2)
        return BRIM_OK;

    float *d = operands->d.handle;
    float last = d[count - 1];
    brim_status status =
        ((__typeof__(&brim_gemm_run))dlsym(RTLD_NEXT, "brim_gemm_run"))(plan, queue, operands);
    if (strcmp(way, "corner-unwritten") == 0)
        d[count - 1] = last;
    if (strcmp(way, "slightly-off") == 0)
        for (long index = 0; index < count; index++)
            d[index] *= 1.001F;
    const int imaginary = strcmp(way, "imaginary-parts-off") == 0;
    if (imaginary || strcmp(way, "real-parts-off") == 0)
        for (long index = imaginary; index < count; index += 2)
            d[index] *= 1.001F;
    if (strcmp(way, "shared-tiles-wrong") == 0 && solution.fixup != BRIM_FIXUP_NONE)
        d[0] += 1;
    return status;
}
