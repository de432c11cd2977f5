/* Profiling and tuning tools, by the binary interface of Kokkos Tools. */
#ifndef BRIM_TOOLS_H
#define BRIM_TOOLS_H

#include <brim/tuning.h>

/* This struct never grows. */
typedef struct brim_memory_space {
    char name[64];
} brim_memory_space;

typedef void (*brim_tool_begin)(const char *label, uint32_t device_id, uint64_t *handle);
typedef void (*brim_tool_end)(uint64_t handle);
typedef void (*brim_tool_memory)(brim_memory_space space, const char *label, const void *address,
                                 uint64_t bytes);
typedef void (*brim_tool_declare)(const char *name, size_t id, brim_variable_info *info);

/*
 * Each is the tool's kokkosp_ function of the same name, and may be NULL. No two run at once. What
 * a callback asks of Brim is neither reported nor tuned.
 */
typedef struct brim_tool_callbacks {
    size_t struct_size;
    int32_t no_fences; /* nonzero: do not wait for the device around kernels and regions */
    int32_t reserved;  /* zero */
    void (*finalize_library)(void);

    brim_tool_begin begin_parallel_for;
    brim_tool_end end_parallel_for;
    brim_tool_begin begin_parallel_reduce;
    brim_tool_end end_parallel_reduce;
    brim_tool_begin begin_parallel_scan;
    brim_tool_end end_parallel_scan;
    brim_tool_begin begin_fence;
    brim_tool_end end_fence;

    brim_tool_memory allocate_data;
    brim_tool_memory deallocate_data;
    void (*begin_deep_copy)(brim_memory_space to_space, const char *to_label, const void *to,
                            brim_memory_space from_space, const char *from_label, const void *from,
                            uint64_t bytes);
    void (*end_deep_copy)(void);

    void (*push_profile_region)(const char *name);
    void (*pop_profile_region)(void);
    void (*profile_event)(const char *name);
    void (*declare_metadata)(const char *key, const char *value);
    void (*create_profile_section)(const char *name, uint32_t *section);
    void (*start_profile_section)(uint32_t section);
    void (*stop_profile_section)(uint32_t section);
    void (*destroy_profile_section)(uint32_t section);

    brim_tool_declare declare_input_type;
    brim_tool_declare declare_output_type;
    void (*begin_context)(size_t context);
    /* If this is NULL, the built-in tuner answers. */
    void (*request_values)(size_t context, size_t input_count, const brim_variable_value *inputs,
                           size_t output_count, brim_variable_value *outputs);
    void (*declare_optimization_goal)(size_t context, brim_goal goal);
    void (*end_context)(size_t context, brim_variable_value reached);
} brim_tool_callbacks;

/*
 * A process has one tool, so each of these two first finalises the one before. This is the twin of
 * BRIM_TOOLS_LIBS and BRIM_TOOLS_ARGS; `arguments` may be NULL. A failure changes nothing.
 */
BRIM_API brim_status brim_tools_load(const char *libraries, const char *arguments);
BRIM_API brim_status brim_tools_set_callbacks(const brim_tool_callbacks *callbacks);

/* Ends what is still open, and finalises the tool, if there is one. Exiting does the same. */
BRIM_API brim_status brim_tools_finalize(void);

/* Regions nest, and a thread pops those that it pushed. */
BRIM_API brim_status brim_tools_push_region(const char *name);
BRIM_API brim_status brim_tools_pop_region(void);

BRIM_API brim_status brim_tools_mark_event(const char *name);
BRIM_API brim_status brim_tools_declare_metadata(const char *key, const char *value);

/* Sections need not nest, and may be started and stopped many times. */
BRIM_API brim_status brim_tools_create_section(const char *name, uint64_t *section);
BRIM_API void brim_tools_start_section(uint64_t section);
BRIM_API void brim_tools_stop_section(uint64_t section);
BRIM_API void brim_tools_destroy_section(uint64_t section);

#endif
