/* A program that has set up OpenCL for itself, and brings Brim into its context. */
#ifndef BRIM_TESTS_OWN_CONTEXT_H
#define BRIM_TESTS_OWN_CONTEXT_H

#include "harness.h"

#include <CL/cl.h>
#include <brim/brim.h>

typedef struct own_context {
    cl_device_id id;
    cl_context context;
    cl_command_queue commands;
    brim_device *listed; /* opencl:0, which has another context */
    brim_device *device;
    brim_queue *queue;
} own_context;

static inline own_context open_own_context(void) {
    static own_context own; /* it lasts as long as the test, and is no leak */
    if (brim_device_open("opencl:0", &own.listed) != BRIM_OK)
        test_skip("no OpenCL device: install pocl-opencl-icd");
    own.id = brim_opencl_device_id(own.listed);
    own.context = clCreateContext(NULL, 1, &own.id, NULL, NULL, NULL);
    own.commands = clCreateCommandQueue(own.context, own.id, 0, NULL);
    CHECK_OK(brim_opencl_device_wrap(own.context, own.id, &own.device));
    CHECK_OK(brim_queue_wrap(own.device, own.commands, &own.queue));
    return own;
}

static inline cl_mem own_buffer(const own_context *own, size_t bytes, void *data) {
    cl_mem memory = clCreateBuffer(own->context, CL_MEM_COPY_HOST_PTR, bytes, data, NULL);
    CHECK(memory != NULL);
    return memory;
}

static inline cl_mem own_sub_buffer(cl_mem parent, size_t origin, size_t bytes) {
    const cl_buffer_region region = {origin, bytes};
    cl_mem memory = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
    CHECK(memory != NULL);
    return memory;
}

#endif
