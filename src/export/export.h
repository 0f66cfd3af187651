/* Writes a model in other tools' formats. docs/exports.md describes each. */
#ifndef VMSCOPE_EXPORT_EXPORT_H
#define VMSCOPE_EXPORT_EXPORT_H

#include <stdio.h>

#include "read/model.h"

#define EXPORT_ERROR (g_quark_from_static_string("vmscope-export"))

enum { EXPORT_DEFAULT_DEPTH = 1000, EXPORT_LEAST_DEPTH = 3 };

typedef struct export_job {
    const model *profile;
    const model_filter *filter; /* The filter that the profile was loaded with. */
    model_metric_id metric;
    /* The user named a metric. Otherwise a format that can hold several gets them all. */
    bool metric_chosen;
    uint32_t max_depth; /* Frames in a stack, for formats that cut it. */
    FILE *out;          /* The caller checks it for errors. */
    /* The path of the empty file that `out` writes; NULL for a pipe or a device. */
    const char *path;
    void (*progress)(double fraction);
    GPtrArray *notices; /* Gains sentences, for g_free, about what the format could not hold. */
} export_job;

typedef enum export_metrics { HOLDS_ANY_METRIC, HOLDS_TIMES, HOLDS_EVERYTHING } export_metrics;

typedef struct export_format {
    const char *name;
    const char *summary;
    const char *suffixes[3]; /* Of file names that imply this format. */
    export_metrics metrics;
    bool binary;
    uint32_t default_depth; /* 0 for EXPORT_DEFAULT_DEPTH. */
    bool (*write)(const export_job *job, GError **error);
} export_format;

/* Ends with NULL. */
extern const export_format *const export_formats[];

/* Fills `metrics` with those that a format for several should hold, the main one first. Returns
 * how many there are. */
size_t export_all_metrics(const export_job *job, model_metric_id metrics[METRIC_COUNT]);

/* Other tools take shares of all that they are given, so (profiler) is left out. */
static inline bool export_skips(const model *profile, uint32_t node) {
    return profile->nodes[node].function == MODEL_FN_PROFILER;
}

/* A node's total without (profiler). */
uint64_t export_total(const model *profile, model_metric_id metric, uint32_t node);

/* "estimated allocated bytes" or "distorted wall time", for g_free. */
char *export_metric_title(const model_metric *metric);

/* "lua script.lua (pid 12): main", for g_free. */
char *export_thread_title(const model *profile, uint32_t thread);

/* Text as a JSON string with its quotes, for g_free. */
char *export_json_text(const char *text);

void export_notice(const export_job *job, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
