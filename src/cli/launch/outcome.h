/* Who joined a run, read from the heads of the profile's streams without building a model. */
#ifndef VMSCOPE_CLI_LAUNCH_OUTCOME_H
#define VMSCOPE_CLI_LAUNCH_OUTCOME_H

#include <glib.h>
#include <vmscope/options.h>

#include "stream/scan.h"

typedef struct outcome {
    bool file_is_gone;
    bool is_cut_short;      /* The file had no room for all that was written to it. */
    char *runtime;          /* Of the first process, or NULL if none joined. */
    vms_features supported; /* The features that any process supports. */
    vms_features recorded;
    GPtrArray *errors; /* Distinct sentences on processes that were not recorded as asked. */
} outcome;

/* `bytes` are the chunks that a run has added to the file at `path`. */
outcome outcome_of_bytes(const uint8_t *bytes, size_t size, const char *path);

/* These two build an outcome from chunks that are seen one at a time. */
outcome outcome_new(void);
void outcome_add(outcome *result, vms__chunk chunk);

void outcome_clear(outcome *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(outcome, outcome_clear)

#endif
