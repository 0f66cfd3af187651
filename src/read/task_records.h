/* The parts of a model that concern tasks and regions. The conventions of read/records.h apply. */
#ifndef VMSCOPE_READ_TASK_RECORDS_H
#define VMSCOPE_READ_TASK_RECORDS_H

#include "read/records.h"

/* Tasks that were suspended with this stack. The times are METRIC_AWAIT's. */
typedef struct model_await {
    uint32_t frame;
    uint64_t waits;
    uint64_t time_ns;
} model_await;

/* Tasks that were made by this stack. */
typedef struct model_spawn {
    uint32_t frame;
    uint32_t entry; /* Their outermost function, or MODEL_NONE. */
    uint64_t count;
} model_spawn;

/* The runs of a region that ended at `node`, and lasted about as long as each other. */
typedef struct model_duration {
    uint32_t node;
    uint32_t region; /* The id of the region among the functions. */
    uint32_t bucket; /* As in format/durations.h. */
    uint64_t count;
    uint64_t time_ns;
} model_duration;

/* An instance is one run of a region. The model has those that were among their process's slowest
 * when they ended. */
typedef struct model_instance {
    uint32_t node; /* Where it ended. */
    uint32_t region;
    uint64_t start_ns;
    uint64_t duration_ns;
} model_instance;

/* What one stack did for an instance. Its tasks may overlap, so parts can exceed its duration. */
typedef struct model_instance_part {
    uint32_t instance;
    uint32_t frame; /* MODEL_NONE for short awaits that the recorder added together. */
    uint32_t state; /* A vms_state, or MODEL_STATE_UNKNOWN. */
    uint64_t time_ns;
    uint64_t cpu_ns;
} model_instance_part;

/* A stall is a task's turn that was long enough to hold up its event loop. */
typedef struct model_stall {
    uint32_t thread;
    uint32_t entry; /* The task's outermost function, or MODEL_NONE. */
    uint64_t start_ns;
    uint64_t duration_ns;
    uint64_t ready; /* An estimate of how many tasks waited for it to end. */
} model_stall;

#endif
