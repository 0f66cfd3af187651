/* The files of a rotated run, one for each stretch of time in which a process recorded. */
#ifndef VMSCOPE_CLI_ROTATION_SERIES_H
#define VMSCOPE_CLI_ROTATION_SERIES_H

#include <glib.h>

#include "stream/scan.h"

typedef struct series_plan {
    const char *folder; /* This and the next outlast the series. */
    char *const *command;
    uint64_t run_id;
    uint64_t from_ns; /* The start of the first stretch, by vms_now_ns. */
    uint64_t period_ns;
    uint64_t keep; /* 0 keeps all. */
    void (*on_finished)(const char *path);
    bool (*is_needed)(const char *path); /* True puts off its deletion. */
    /* The run's command was killed, and its newest files are taken up again. The machine may have
     * restarted since, so `from_ns` is a time of day. The two functions are not called. */
    bool is_recovery;
} series_plan;

typedef struct series series;

series *series_new(const series_plan *plan);

/* Writes a chunk to the file in which its stream began. After false, errno says why not. */
bool series_add(series *self, const vms__chunk *chunk);

/* Finishes the files that nothing more is expected for, or with `is_over` all of them, and deletes
 * those beyond `keep`. */
void series_tend(series *self, bool is_over);

/* Deletes those beyond `keep`, and finishes none. */
void series_prune(series *self);

/* Deletes the files of a run in which no process could record. */
void series_discard(series *self);

/* The files that have been written and not deleted. */
uint64_t series_count(const series *self);

void series_free(series *self);

#endif
