/* The launch of a program's own kernel. */
#include "base/error.h"
#include "runtime/kernel.h"
#include "runtime/policy.h"

brim_status brim_kernel_launch(const brim_kernel *kernel, brim_queue *queue, const brim_grid *grid,
                               const brim_argument *arguments, int32_t argument_count,
                               const brim_launch_policy *policy, brim_launch_report *report) {
    brim_grid own_grid;
    brim_launch_policy own_policy;
    brim_launch_report own_report;
    BRIM_TRY(brim_report_check("launch", report));
    BRIM_TRY(brim_kernel_check_queue("launch", kernel, queue));
    BRIM_TRY(brim_grid_read("launch", grid, &own_grid));
    BRIM_TRY(brim_policy_read("launch", policy, &own_policy));
    BRIM_TRY(brim_kernel_submit(kernel, queue, &own_grid, arguments, argument_count,
                                policy_percent(&own_policy), report ? &own_report : NULL));
    brim_report_write(report, &own_report);
    return BRIM_OK;
}
