/* What a program says of itself: regions, events, metadata and sections. */
#include "base/error.h"
#include "tools/events.h"

static _Thread_local int64_t open_regions;

static brim_status check_name(const char *what, const char *name) {
    if (!name || !*name)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "tools: %s must not be NULL or empty", what);
    return brim_tools_start();
}

static void tell_region(event_kind kind, const char *name) {
    tool_span span;
    span_open(&span, NULL, &(tool_event){.kind = kind, .label = name});
    (void)span_shut(&span, BRIM_OK);
}

brim_status brim_tools_push_region(const char *name) {
    BRIM_TRY(check_name("a region's name", name));
    open_regions++;
    tell_region(EVENT_PUSH, name);
    return BRIM_OK;
}

brim_status brim_tools_pop_region(void) {
    if (open_regions == 0)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "tools: this thread has no region to pop");
    open_regions--;
    tell_region(EVENT_POP, "region");
    return BRIM_OK;
}

brim_status brim_tools_mark_event(const char *name) {
    BRIM_TRY(check_name("an event's name", name));
    const tool_state *tool = brim_tool_enter();
    if (!tool)
        return BRIM_OK;
    if (tool->call.profile_event)
        tool->call.profile_event(name);
    brim_tool_leave();
    return BRIM_OK;
}

brim_status brim_tools_declare_metadata(const char *key, const char *value) {
    BRIM_TRY(check_name("a metadata key", key));
    if (!value)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "tools: a metadata value must not be NULL");
    const tool_state *tool = brim_tool_enter();
    if (!tool)
        return BRIM_OK;
    if (tool->call.declare_metadata)
        tool->call.declare_metadata(key, value);
    brim_tool_leave();
    return BRIM_OK;
}

/* A section is its tool's epoch and then that tool's own number, which means nothing to another. */
brim_status brim_tools_create_section(const char *name, uint64_t *section) {
    if (!section)
        return BRIM_FAIL(BRIM_ERROR_INVALID_ARGUMENT, "tools: the section must not be NULL");
    *section = 0;
    BRIM_TRY(check_name("a section's name", name));
    const tool_state *tool = brim_tool_enter();
    if (!tool)
        return BRIM_OK;
    uint32_t number = 0;
    if (tool->call.create_profile_section)
        tool->call.create_profile_section(name, &number);
    *section = (uint64_t)tool->epoch << 32 | number;
    brim_tool_leave();
    return BRIM_OK;
}

typedef enum section_change {
    SECTION_START,
    SECTION_STOP,
    SECTION_DESTROY,
} section_change;

static void tell_section(uint64_t section, section_change change) {
    const tool_state *tool = brim_tool_reenter((uint32_t)(section >> 32));
    if (!tool)
        return;
    void (*const callbacks[])(uint32_t) = {tool->call.start_profile_section,
                                           tool->call.stop_profile_section,
                                           tool->call.destroy_profile_section};
    if (callbacks[change])
        callbacks[change]((uint32_t)section);
    brim_tool_leave();
}

void brim_tools_start_section(uint64_t section) {
    tell_section(section, SECTION_START);
}

void brim_tools_stop_section(uint64_t section) {
    tell_section(section, SECTION_STOP);
}

void brim_tools_destroy_section(uint64_t section) {
    tell_section(section, SECTION_DESTROY);
}
