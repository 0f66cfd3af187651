/* Follows a machine stack outwards, with no need for frame pointers. The usual unwinders take the
 * dynamic linker's lock or trust the stack, and a sample may land anywhere. This one takes no lock,
 * allocates nothing, and reads through the kernel all but the caller's own stack. So it is safe in
 * signal handlers, and on a thread that wakes meanwhile. */
#ifndef VMSCOPE_OS_UNWIND_H
#define VMSCOPE_OS_UNWIND_H

#include "os/modules.h"
#include "os/safe_read.h"
#include "processor/machine.h"

typedef struct vms__machine_frame {
    uintptr_t
        address;   /* Inside the instruction that it is running, which for a caller is a call. */
    uintptr_t end; /* Of its part of the stack: its caller's sp. 0 if that was not found. */
    uint32_t into_function;
    uint16_t module; /* Its number, or 0 for generated code. */
} vms__machine_frame;

enum { VMS__MOST_MACHINE_FRAMES = 1024 };

typedef struct vms__stack_bounds {
    uintptr_t start, end;
} vms__stack_bounds;

/* The stack that the calling OS thread began with, or an empty one. Not for signal handlers. */
vms__stack_bounds vms__own_stack(void);

/* It is too large for a signal handler's stack. */
typedef struct vms__unwinding {
    size_t depth;
    bool is_whole;
    vms__machine_frame frames[VMS__MOST_MACHINE_FRAMES]; /* Innermost first. */

    vms__stack_bounds mapped;
    uintptr_t copied_from;
    size_t copied;
    _Alignas(16) unsigned char copy[VMS__MOST_READ_PAGES * VMS__READ_PAGE];
} vms__unwinding;

/* Generated code does not say where its frames end. The search goes on from the nearest address on
 * the stack that returns into `interpreter`, which may be NULL. `own` is empty unless it is the
 * caller's. */
void vms__unwind(vms__unwinding *into, vms__machine_state from, vms__stack_bounds own,
                 const vms__module *interpreter);

#endif
