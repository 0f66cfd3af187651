/* What a recording tells its reader in words: meta rows, notes and losses. */
#ifndef VMSCOPE_RECORD_OUTPUT_NOTES_H
#define VMSCOPE_RECORD_OUTPUT_NOTES_H

#include <vmscope/recording.h>

#include "format/encode.h"

typedef enum vms__loss {
    VMS__LOSS_UNMATCHED,
    VMS__LOSS_DEPTH,
    VMS__LOSS_NODES,
    VMS__LOSS_NODE_MEMORY,
    VMS__LOSS_FRAMES,
    VMS__LOSS_DETAILS,
    VMS__LOSS_COLLECTIONS,
    VMS__LOSS_GC_SIZE,
    VMS__LOSS_THREADS,
    VMS__LOSS_NOTES,
    VMS__LOSS_TRACE_BEHIND,
    VMS__LOSS_TRACE_LIMIT,
    VMS__LOSS_RING,
    VMS__LOSS_SERVICE,
    VMS__LOSS_SAMPLES,
    VMS__LOSS_CUT_STACKS,
    VMS__LOSS_LINES,
    VMS__LOSS_INSTANCES,
    VMS__LOSS_TASKS,
    VMS__LOSS_UNWINDS,
    VMS__LOSS_BLOCKS,
    VMS__LOSS_BLOCK_STACKS,
    VMS__LOSS_COUNT
} vms__loss;

/* All zero is empty. */
typedef struct vms__notes {
    uint64_t losses[VMS__LOSS_COUNT]; /* Not written yet. Any thread adds to them. */
    struct vms__note *entries;        /* Under the registry lock. */
    size_t count;
    size_t capacity;
} vms__notes;

static inline void vms__lose(vms__notes *notes, vms__loss what, uint64_t count) {
    __atomic_fetch_add(&notes->losses[what], count, __ATOMIC_RELAXED);
}

/* A note that says that the process cannot record what was asked for. */
void vms__notes_add_error(vms__notes *notes, vms_features topic, const char *text);

/* For a forked child's stream: it repeats the notes and meta rows, and has no losses. */
void vms__notes_inherit(vms__notes *notes);

/* Makes all but the losses due again, for the next stream of the same process. */
void vms__notes_repeat(vms__notes *notes);

void vms__notes_write(vms__notes *notes, vms__encoder *encoder);
void vms__notes_free(vms__notes *notes);

#endif
