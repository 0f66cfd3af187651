/* Where tasks await, and which code holds up their event loops. */
#ifndef VMSCOPE_ANALYZE_TASKS_H
#define VMSCOPE_ANALYZE_TASKS_H

#include "analyze/blame.h"

typedef struct await_site {
    blame at;
    uint64_t waits;
    uint64_t time_ns;
    uint64_t in_regions_ns; /* The part that held up a request, or another region. */
} await_site;

/* A new array of await_site. A server's own tasks await all the time and hold up nobody, so the
 * user's own lines come first, and those by their time in regions before the rest. */
GArray *tasks_await_sites(const model *profile);

/* The stalls in which one line took the most time. */
typedef struct stall_site {
    blame at;        /* Where no line took 5 ms: the task's outermost function, or MODEL_NONE. */
    bool is_waiting; /* It mostly waited, and did not compute. */
    uint64_t count;
    uint64_t time_ns;
    uint64_t longest_ns;
    uint64_t most_ready;
    uint64_t holding_ns; /* The time of the stalls that held up another task. */
} stall_site;

/* A new array of stall_site, the one that held others up for longest first. */
GArray *tasks_stall_sites(const model *profile);

/* For each stall of the model, the line that took the most of it; for g_free. */
typedef struct stall_cause {
    blame at;
    bool is_waiting;
} stall_cause;

stall_cause *tasks_stall_causes(const model *profile);

#endif
