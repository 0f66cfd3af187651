/* HotSpot's frames and compiled code. Its adapter is built for no other processor. */
#ifndef VMSCOPE_PROCESSOR_X86_64_HOTSPOT_H
#define VMSCOPE_PROCESSOR_X86_64_HOTSPOT_H

#include "machine.h"

/* In words from a frame pointer. */
enum {
    SLOT_RETURN = 1,
    SLOT_CALLER_SP = -1,
    SLOT_METHOD = -3,
    SLOT_BYTECODE = -8,
    SLOT_CALL_WRAPPER = -6
};

enum { POP_RBP = 0x5d, RETURN = 0xc3 };

/* The interpreter's place in the bytecode. */
static inline uintptr_t bytecode_register(const ucontext_t *context) {
    return (uintptr_t)context->uc_mcontext.gregs[REG_R13];
}

/* A method ends: add to rsp; pop rbp; cmp rsp, [r15 + n]; ja; ret. The frame is gone by the pop. */
static inline bool is_leaving(const volatile uint8_t *code) {
    return code[0] == POP_RBP || code[0] == RETURN ||
           (code[-1] == POP_RBP && code[0] == 0x49 && code[1] == 0x3b) ||
           (code[0] == 0x0f && code[1] == 0x87 && code[6] == RETURN);
}

/* A method begins by a subtraction from rsp, and perhaps a push of rbp before it. */
static inline bool has_made_room(const volatile uint8_t *code) {
    enum { SHORTEST_SUB = 4, FURTHEST_SUB = 40 };
    for (const volatile uint8_t *at = code - SHORTEST_SUB; at >= code - FURTHEST_SUB; at--)
        if (at[0] == 0x48 && (at[1] == 0x81 || at[1] == 0x83) && at[2] == 0xec)
            return true;
    return false;
}

#endif
