/* Copies a Java thread's frames, at any instruction and with no help from the VM. */
#ifndef VMH_WALKER_H
#define VMH_WALKER_H

#include "threads.h"

typedef enum frame_kind {
    FRAME_INTERPRETED, /* `code` is the Method, and `position` the address of its bytecode. */
    FRAME_COMPILED,    /* `code` is the nmethod, and `position` the address of its instruction. */
    FRAME_PHASE,       /* `code` is a vms_fn. */
    FRAME_HELD         /* `code` is a vms_fn, and the thread under it waits inside the VM. */
} frame_kind;

typedef struct raw_frame {
    uintptr_t code;
    uintptr_t position;
    /* A compiled frame has its compilation's id. The running interpreted one has the distance to
     * what the interpreter holds in a register, which is usually a later bytecode. */
    int32_t detail;
    frame_kind kind;
} raw_frame;

/* As vms_host.walk_stack. */
bool walker_sample(void *context, vms_thread *thread, vms_walk *walk);

/* For the calling thread, inside a callback of the VM. It uses `frames`, `capacity`, `depth` and
 * `is_cut` of the walk. */
void walker_walk_own(const jvm_thread *thread, vms_walk *walk);

/* For a thread that waits for a monitor. The interpreter has moved on to the next bytecode by then.
 */
void walker_step_back(vms_walk *walk);

#endif
