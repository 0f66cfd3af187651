#ifndef VMSCOPE_PROCESSOR_MACHINE_STATE_H
#define VMSCOPE_PROCESSOR_MACHINE_STATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

/* The registers that finding a caller takes. An `fp` or a `link` of 0 is unknown. */
typedef struct vms__machine_state {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t fp;
    uintptr_t link; /* Where the last call left its return address, on processors that have one. */
} vms__machine_state;

enum { VMS__MOST_REGISTERS = 32 };

#endif
