/* The filters that every view and export shares. They apply while a model is loaded, after the
 * profiler's cost has been taken out, so a function's figures do not depend on them. */
#ifndef VMSCOPE_READ_FILTER_H
#define VMSCOPE_READ_FILTER_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "format/pattern.h"

/* Start-up is what ran inside an import, or while an application was loaded: see read/startup.c. */
typedef enum model_stage { STAGE_ANY, STAGE_STARTUP, STAGE_STEADY } model_stage;

/* Zero keeps everything. The types are those that GOption fills in, and the caller owns the texts.
 * Loading fails with MODEL_ERROR_FILTER when a field matches nothing. */
typedef struct model_filter {
    /* A pattern for vms__function_matches. Keeps what ran inside those functions, which become the
     * outermost frames. */
    char *focus;
    char *region;  /* The same, for regions alone. */
    char *thread;  /* A thread's id as the tables show it, or a glob on its name. */
    char *process; /* A process's id as the tables show it, its pid, or a glob on its command. */
    char *census;  /* The source of the live metrics: a census's id, or a reason such as "exit". */
    /* Drops library frames. Their time and memory go to the nearest frame that stays. */
    gboolean hide_library;
    /* Keeps the stretch from one moment up to another; a `to_ns` of 0 is the end of the run. What
     * lies partly inside counts in proportion, rounded to the nearest whole number. */
    uint64_t from_ns;
    uint64_t to_ns;
    uint32_t states; /* Bit n keeps the time spent in vms_state n. */
    model_stage stage;
    /* These drop time that is not the program's work, and do not make a model `filtered`. Each
     * thread says how much it lost. */
    bool hide_idle;    /* Waits for work, and the lock waits among them. */
    bool hide_service; /* All the time of the VM's own threads. */
} model_filter;

static inline bool filter_has_stretch(const model_filter *filter) {
    return filter->from_ns || filter->to_ns;
}

/* Only some call paths are kept. */
static inline bool filter_chooses_paths(const model_filter *filter) {
    return filter->focus || filter->region || filter->stage;
}

static inline bool filter_keeps_moment(const model_filter *filter, uint64_t ns) {
    return ns >= filter->from_ns && (!filter->to_ns || ns < filter->to_ns);
}

static inline bool filter_keeps_state(const model_filter *filter, unsigned state) {
    return !filter->states || ((filter->states >> state) & 1);
}

/* The nearest moment that is in the stretch, or at its end. */
static inline uint64_t filter_clamp(const model_filter *filter, uint64_t ns) {
    return MAX(filter->from_ns, filter->to_ns ? MIN(ns, filter->to_ns) : ns);
}

/* How much of the time from `start_ns` to `end_ns` is in the stretch, from 0 to 1. */
static inline double filter_part(const model_filter *filter, uint64_t start_ns, uint64_t end_ns) {
    if (end_ns <= start_ns)
        return filter_keeps_moment(filter, start_ns);
    return (double)(filter_clamp(filter, end_ns) - filter_clamp(filter, start_ns)) /
           (double)(end_ns - start_ns);
}

#endif
