/*
 * A tool as it would be built for Kokkos: it includes nothing of Brim's, and keeps one unlocked
 * stack. It prints each event, and aborts where a real tool would go wrong. Its arguments:
 *
 *     NAME=VALUE    the answer for an output; with -DTUNES it has request_values
 *     fence         calls the host's fence in each begin
 *     quiet         prints only a count at the end
 *
 * With -DNO_FENCES it turns the host's fencing off.
 */
#include <inttypes.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef union value {
    int64_t int_value;
    double double_value;
    char string_value[64];
} value;

typedef struct variable_info {
    enum {
        DOUBLE,
        INT64,
        STRING
    } type;
    enum {
        CATEGORICAL,
        ORDINAL,
        INTERVAL,
        RATIO
    } category;
    enum {
        SET,
        RANGE,
        UNBOUNDED
    } quantity;
    union {
        struct {
            size_t size;
            void *values;
        } set;
        struct {
            value lower, upper, step;
            bool open_lower, open_upper;
        } range;
    } candidates;
    void *tool_provided;
} variable_info;

typedef struct variable_value {
    size_t type_id;
    value value;
    variable_info *metadata;
} variable_value;

typedef struct goal {
    size_t type_id;
    enum {
        MINIMIZE,
        MAXIMIZE
    } direction;
} goal;

typedef struct space {
    char name[64];
} space;

typedef struct host_table {
    void (*fence)(uint32_t);
    void (*padding[31])(void);
} host_table;

_Static_assert(sizeof(variable_info) == 224 && offsetof(variable_info, candidates) == 16 &&
                   offsetof(variable_info, candidates.range.open_lower) == 16 + 192 &&
                   offsetof(variable_info, tool_provided) == 216,
               "VariableInfo");
_Static_assert(sizeof(variable_value) == 80 && offsetof(variable_value, metadata) == 72,
               "VariableValue");
_Static_assert(sizeof(goal) == 16 && sizeof(host_table) == 256, "OptimizationGoal and the table");

static int argument_count;
static char **arguments;
static host_table host;
static bool quiet;
static bool in_kernel;
static uint64_t kernels;
static uint64_t stack[512];
static int depth;
static bool open_contexts[256];
static volatile int callers;

static void require(bool condition, const char *rule) {
    if (condition)
        return;
    fprintf(stderr, "the tool needs %s\n", rule);
    abort();
}

/* Yielding inside gives another thread every chance to come in. */
#define SAY(...)                                                                                   \
    do {                                                                                           \
        require(callers++ == 0, "one callback at a time");                                         \
        quiet ? sched_yield() : printf(__VA_ARGS__);                                               \
        fflush(stdout);                                                                            \
        callers--;                                                                                 \
    } while (0)

static const char *argument(const char *name) {
    for (int i = 1; i < argument_count; i++)
        if (strncmp(arguments[i], name, strlen(name)) == 0)
            return arguments[i] + strlen(name);
    return NULL;
}

void kokkosp_init_library(int sequence, uint64_t version, uint32_t count, void *devices) {
    const char *list = getenv("KOKKOS_TOOLS_LIBS");
    SAY("init %d %" PRIu64 " %u %d %s\n", sequence, version, count, devices != NULL,
        list ? list : "alone");
}

/* As a C++ function's static object would be: made on first use, and destroyed at exit. */
static bool events_are_destroyed;

static void destroy_events(void) {
    events_are_destroyed = true;
}

void kokkosp_finalize_library(void) {
    require(!events_are_destroyed, "its static objects at the end");
    require(depth == 0, "every frame closed at the end");
    printf("finalize %" PRIu64 "\n", kernels);
    fflush(stdout);
}

void kokkosp_request_tool_settings(uint32_t count, bool settings[256]) {
    SAY("settings %u %d\n", count, settings[0]);
    memset(settings + 1, 0, 255);
#ifdef NO_FENCES
    settings[0] = false;
#endif
}

void kokkosp_provide_tool_programming_interface(uint32_t count, host_table table) {
    host = table;
    SAY("interface %u\n", count);
}

void kokkosp_parse_args(int count, char **given) {
    argument_count = count;
    arguments = given;
    require(given[0] && !given[count], "arguments as main has them");
    SAY("arguments %d %s\n", count, count > 1 ? given[count - 1] : "none");
    quiet = argument("quiet");
}

void kokkosp_print_help(char *program) {
    SAY("help %d\n", program != NULL);
}

static void begin(const char *kind, const char *name, uint32_t device, uint64_t *handle) {
    require(!in_kernel && *name, "one kernel at a time, with a name");
    if (argument("fence"))
        host.fence(device);
    in_kernel = true;
    *handle = stack[depth++] = ++kernels;
    SAY("begin %s %u:%u %s\n", kind, device >> 24, device >> 17 & 127, name);
}

static void end(const char *kind, uint64_t handle) {
    require(depth > 0 && stack[--depth] == handle, "the innermost frame to end");
    in_kernel = false;
    SAY("end %s\n", kind);
}

#define KERNEL_EVENTS(kind)                                                                        \
    void kokkosp_begin_parallel_##kind(const char *name, uint32_t device, uint64_t *handle) {      \
        begin(#kind, name, device, handle);                                                        \
    }                                                                                              \
    void kokkosp_end_parallel_##kind(uint64_t handle) {                                            \
        end(#kind, handle);                                                                        \
    }
KERNEL_EVENTS(for)
KERNEL_EVENTS(reduce)
KERNEL_EVENTS(scan)

void kokkosp_begin_fence(const char *name, uint32_t device, uint64_t *handle) {
    *handle = 77;
    SAY("fence %s\n", strstr(name, "Kokkos Profile Tool Fence") && device == 0 ? "tool" : name);
}

void kokkosp_end_fence(uint64_t handle) {
    require(handle == 77, "its own handle back");
}

void kokkosp_push_profile_region(const char *name) {
    stack[depth++] = 0;
    SAY("push %s\n", name);
}

void kokkosp_pop_profile_region(void) {
    require(depth > 0 && stack[--depth] == 0, "a region to pop");
    SAY("pop\n");
}

void kokkosp_profile_event(const char *name) {
    atexit(destroy_events);
    SAY("event %s\n", name);
}

void kokkosp_declare_metadata(const char *key, const char *text) {
    SAY("metadata %s %s\n", key, text);
}

void kokkosp_allocate_data(space where, const char *label, const void *address, uint64_t bytes) {
    SAY("allocate %s %s %p %" PRIu64 "\n", where.name, label, address, bytes);
}

void kokkosp_deallocate_data(space where, const char *label, const void *address, uint64_t bytes) {
    SAY("deallocate %s %s %p %" PRIu64 "\n", where.name, label, address, bytes);
}

void kokkosp_begin_deep_copy(space to, const char *to_label, const void *to_address, space from,
                             const char *from_label, const void *from_address, uint64_t bytes) {
    require(to_address && from_address, "both addresses");
    stack[depth++] = UINT64_MAX;
    SAY("copy %s %s from %s %s %" PRIu64 "\n", to.name, to_label, from.name, from_label, bytes);
}

void kokkosp_end_deep_copy(void) {
    require(depth > 0 && stack[--depth] == UINT64_MAX, "a copy to end");
}

static void print_value(const variable_info *info, const value *given) {
    if (info->type == STRING)
        SAY("%s", given->string_value);
    else if (info->type == INT64)
        SAY("%" PRId64, given->int_value);
    else
        SAY("%g", given->double_value);
}

static void declare(const char *kind, const char *name, size_t id, variable_info *info) {
    info->tool_provided = strdup(name);
    SAY("%s %zu %s %d ", kind, id, name, info->category);
    for (size_t i = 0; info->quantity == SET && i < info->candidates.set.size; i++) {
        value member;
        const size_t bytes = info->type == STRING ? 64 : 8;
        memcpy(&member, (char *)info->candidates.set.values + i * bytes, bytes);
        print_value(info, &member);
        SAY(";");
    }
    if (info->quantity == RANGE) {
        SAY("%c", "[("[info->candidates.range.open_lower]);
        print_value(info, &info->candidates.range.lower);
        SAY(",");
        print_value(info, &info->candidates.range.upper);
        SAY("%c/", "])"[info->candidates.range.open_upper]);
        print_value(info, &info->candidates.range.step);
    }
    SAY("%s\n", info->quantity == UNBOUNDED ? "any" : "");
}

void kokkosp_declare_input_type(const char *name, size_t id, variable_info *info) {
    declare("input", name, id, info);
}

void kokkosp_declare_output_type(const char *name, size_t id, variable_info *info) {
    declare("output", name, id, info);
}

void kokkosp_begin_context(size_t context) {
    require(context < 256 && !open_contexts[context], "an id that is not in use");
    open_contexts[context] = true;
    SAY("context %zu\n", context);
}

void kokkosp_declare_optimization_goal(size_t context, goal wanted) {
    SAY("goal %zu %zu %d\n", context, wanted.type_id, wanted.direction);
}

void kokkosp_end_context(size_t context, variable_value reached) {
    require(open_contexts[context], "an open context to end");
    open_contexts[context] = false;
    SAY("end context %zu", context);
    if (reached.type_id) {
        SAY(" %s=", (char *)reached.metadata->tool_provided);
        print_value(reached.metadata, &reached.value);
    }
    SAY("\n");
}

#ifdef TUNES
static void print_values(const variable_value *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        SAY(" %s=", (char *)values[i].metadata->tool_provided);
        print_value(values[i].metadata, &values[i].value);
    }
}

void kokkosp_request_values(size_t context, size_t input_count, const variable_value *inputs,
                            size_t output_count, variable_value *outputs) {
    require(open_contexts[context], "an open context to ask in");
    SAY("request %zu", context);
    print_values(inputs, input_count);
    SAY(" ->");
    print_values(outputs, output_count);
    SAY("\n");
    for (variable_value *output = outputs; output < outputs + output_count; output++) {
        const char *answer = argument(output->metadata->tool_provided);
        if (answer && output->metadata->type == STRING)
            strncpy(output->value.string_value, answer + 1, 64); /* it may lose its NUL */
        else if (answer && output->metadata->type == INT64)
            output->value.int_value = strtoll(answer + 1, NULL, 10);
        else if (answer)
            output->value.double_value = strtod(answer + 1, NULL);
    }
}
#endif
