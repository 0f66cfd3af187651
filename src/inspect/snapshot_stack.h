/* One thread or task in a snapshot of another process, with what it waits for. */
#ifndef VMSCOPE_INSPECT_SNAPSHOT_STACK_H
#define VMSCOPE_INSPECT_SNAPSHOT_STACK_H

#include <dump/host.h>
#include <glib.h>
#include <stdbool.h>

typedef struct snapshot_stack {
    /* What the stack reader found. Where it found no wait, this has the kernel's. It owns its
     * arrays. */
    vmd_stack read;
    guint index;
    int os_id;      /* 0 for all but a thread that the kernel knows. */
    bool is_native; /* No runtime has frames on it. */
    const struct snapshot_stack *thread;
    GPtrArray *others; /* The stacks that it waits for. */
    int other_process; /* The process that it waits for, or 0. */
} snapshot_stack;

#endif
