/* The stacks of another process at one time, and how they wait for each other. */
#ifndef VMSCOPE_INSPECT_SNAPSHOT_H
#define VMSCOPE_INSPECT_SNAPSHOT_H

#include "inspect/identify.h"
#include "inspect/os_threads.h"
#include "inspect/snapshot_stack.h"

/* All text is the process's own, and may hold any bytes. */
typedef struct snapshot {
    target *process;
    os_threads threads;
    bool is_stopped;
    GPtrArray *stacks; /* Of snapshot_stack: the runtimes' threads, their tasks, native threads. */
    /* Deadlocks. Each is an array of stacks that wait for the next, and the last for the first. */
    GPtrArray *cycles;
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
