/* The stacks of another process at one time, and how they wait for each other. */
#ifndef VMSCOPE_INSPECT_SNAPSHOT_H
#define VMSCOPE_INSPECT_SNAPSHOT_H

#include <dump/host.h>

#include "inspect/identify.h"
#include "inspect/os_threads.h"

typedef struct snapshot_stack {
    vmd_stack read; /* With the kernel's account where the reader gave none. It owns its arrays. */
    guint index;
    int os_id;      /* 0 for all but a thread that the kernel knows. */
    bool is_native; /* No runtime has frames on it. */
    const struct snapshot_stack *thread;
    GPtrArray *others; /* The stacks that it waits for. */
    int other_process; /* Or the process. */
} snapshot_stack;

/* All text is the process's own, and may hold any bytes. */
typedef struct snapshot {
    target *process;
    os_threads threads;
    bool is_stopped;
    GPtrArray *stacks; /* Of snapshot_stack: the runtimes' threads, their tasks, native threads. */
    GPtrArray
        *cycles; /* Each is an array of stacks that wait for the next, and it for the first. */
    GPtrArray *notes;
    GStringChunk *texts;
} snapshot;

snapshot *snapshot_new(target *process);
void snapshot_free(snapshot *taken);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(snapshot, snapshot_free)

/* Copies the stack. */
void snapshot_add(snapshot *taken, const vmd_stack *stack);
void snapshot_note(snapshot *taken, const char *sentence);

/* After the last stack: adds the other threads, and links the waits. */
void snapshot_finish(snapshot *taken);

/* Stacks are read one after another, so a busy process can seem to have a cycle that it never had.
 * This drops those that a later snapshot does not have too. */
void snapshot_confirm_cycles(snapshot *taken, const snapshot *later);

#endif
