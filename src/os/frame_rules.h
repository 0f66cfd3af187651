/* How to find the caller of an instruction, from the call frame information that compilers leave in
 * .eh_frame for exceptions. Every byte is read as doubtful memory, so a library may be unloaded
 * meanwhile. Safe in signal handlers. */
#ifndef VMSCOPE_OS_FRAME_RULES_H
#define VMSCOPE_OS_FRAME_RULES_H

#include "os/modules.h"

typedef enum vms__frame_kind {
    VMS__FRAME_UNKNOWN, /* The module does not say, or needs a register that is not followed. */
    VMS__FRAME_OUTERMOST,
    VMS__FRAME_SIGNAL, /* The kernel has saved the registers above sp. */
    /* The frame's end, which is the caller's sp, lies `offset` from a register. */
    VMS__FRAME_FROM_SP,
    VMS__FRAME_FROM_FP,
    /* It lies `addend` from the word that is stored there. */
    VMS__FRAME_THROUGH_SP,
    VMS__FRAME_THROUGH_FP
} vms__frame_kind;

/* Where a register of the caller's is. A negative number counts words from the frame's end. */
enum { VMS__REGISTER_KEPT = 0, VMS__REGISTER_LOST = 1, VMS__REGISTER_AT_FP = 2 };

typedef struct vms__frame_rule {
    int32_t offset;
    int16_t fp_at;
    int16_t return_at;      /* A return address that is kept is still in the link register. */
    uint32_t into_function; /* How far the instruction is from the start of its function. */
    uint16_t module;        /* Its number, or 0. */
    uint8_t addend;
    uint8_t kind;
} vms__frame_rule;

vms__frame_rule vms__frame_rule_at(uintptr_t address);

#endif
