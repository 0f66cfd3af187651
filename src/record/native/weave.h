/* Weaving lays the frames of a machine stack between those of a VM's stack. */
#ifndef VMSCOPE_RECORD_NATIVE_WEAVE_H
#define VMSCOPE_RECORD_NATIVE_WEAVE_H

#include "os/unwind.h"

/* Both stacks are innermost first. */
typedef struct vms__two_stacks {
    const vms_location *script;
    const uintptr_t *entries; /* As in vms_naming, or NULL. */
    size_t script_depth;
    const vms__machine_frame *machine;
    size_t machine_depth;
    bool is_whole; /* The machine stack was followed to its end. */
} vms__two_stacks;

/* Room for the result, which is kept from one stack to the next. All zero is empty. */
typedef struct vms__woven {
    vms_location *stack; /* Innermost first, with room for one more. */
    size_t depth;
    size_t inner_depth; /* How many lie inside the innermost frame of the VM. */
    size_t capacity;
    uint32_t *positions;
    size_t position_capacity;
} vms__woven;

void vms__woven_free(vms__woven *woven);

/* False without memory. */
bool vms__weave(vms_thread *thread, const vms__two_stacks *stacks, vms__woven *into);

/* A hash of the machine frames that weaving would show. 0 if there are none. */
uint64_t vms__hash_shown_frames(const vms_recording *recording, const vms__two_stacks *stacks);

/* NULL for an address in the VM, in the profiler or in generated code. */
const vms__module *vms__foreign_module_at(const vms_recording *recording, uintptr_t address);

/* The module that holds the VM's own code. Safe in signal handlers. */
const vms__module *vms__interpreter_module(const vms_recording *recording);

#endif
