/* The figures of a run as a whole, under the model's filters. */
#ifndef VMSCOPE_ANALYZE_OVERVIEW_H
#define VMSCOPE_ANALYZE_OVERVIEW_H

#include "read/model.h"

/* By the clock on the wall: how long anything that the filters keep was going on. */
uint64_t overview_elapsed_ns(const model *profile);

/* The CPU time of whole processes, unless a filter keeps only some of their work. */
uint64_t overview_cpu_ns(const model *profile);

/* Both are MODEL_UNKNOWN if no process measured it. */
typedef struct resident_peak {
    uint64_t largest_bytes; /* The peak of the largest process. */
    /* The peak of all processes at one moment. Pages that they share count in each. */
    uint64_t together_bytes;
} resident_peak;

resident_peak overview_resident_peak(const model *profile);

/* What `hide_idle` and `hide_service` left out. */
typedef struct idle_summary {
    uint64_t idle_ns;
    uint32_t idle_threads; /* The threads that did next to nothing but wait after start-up. */
    uint32_t idle_processes;
    uint32_t service_threads;
    uint64_t service_cpu_ns;
} idle_summary;

idle_summary overview_idleness(const model *profile);

/* The active filters as options that can be pasted, or NULL for none. For g_free. */
char *overview_filters(const model *profile);

/* "env=prod, zone=a", for g_free; or NULL if no process has a label. */
char *overview_labels(const model *profile);

/* The length of the filter's stretch, less the gaps of a folder. */
uint64_t overview_recorded_ns(const model *profile);

/* That stretch in clock times, for g_free; or NULL for a profile that is not `on_clock`. */
char *overview_clock_stretch(const model *profile);

#endif
