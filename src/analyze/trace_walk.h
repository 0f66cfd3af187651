/* The trace of a profile, seen through the filters that its model was loaded with. */
#ifndef VMSCOPE_ANALYZE_TRACE_WALK_H
#define VMSCOPE_ANALYZE_TRACE_WALK_H

#include <vmscope/reader.h>

#include "read/model.h"

typedef struct trace_function {
    vms_fn_info info; /* The name is never NULL. */
    uint32_t number;  /* From 0, in order of first appearance. */
} trace_function;

typedef struct trace_event {
    const vms_reader *reader;
    const vms_event *raw;
    const trace_function *function; /* Or NULL. */
    uint32_t thread;                /* In the model. */
    uint32_t depth;                 /* Among the frames that the filters keep. */
} trace_event;

/* Calls `each` in time order until it returns false. Pushes and pops still match. `warnings` gains
 * sentences, for g_free, about parts of the trace that are missing. */
bool trace_walk(const model *profile, const model_filter *filter,
                bool (*each)(void *context, const trace_event *event), void *context,
                GPtrArray *warnings, GError **error);

static inline bool trace_pushes(vms_event_kind kind) {
    return kind == VMS_EVENT_CALL || kind == VMS_EVENT_REENTER;
}

static inline bool trace_pops(vms_event_kind kind) {
    return kind == VMS_EVENT_RETURN || kind == VMS_EVENT_LEAVE || kind == VMS_EVENT_UNWIND;
}

#endif
