/* Brim: matrix multiplication with no performance cliffs. This header includes all the others. */
#ifndef BRIM_BRIM_H
#define BRIM_BRIM_H

#include <brim/api.h>
#include <brim/buffer.h>
#include <brim/device.h>
#include <brim/executor.h>
#include <brim/gemm.h>
#include <brim/gemm_plan.h>
#include <brim/kernel.h>
#include <brim/launch.h>
#include <brim/occupancy.h>
#include <brim/opencl.h>
#include <brim/parallel.h>
#include <brim/partition.h>
#include <brim/queue.h>
#include <brim/settings.h>
#include <brim/status.h>
#include <brim/tools.h>
#include <brim/tuning.h>
#include <brim/types.h>

#endif
