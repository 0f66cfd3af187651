/* A snapshot is what a trace needs to go back to the interpreter at one exit. It is also the only
 * record of which source a stretch of machine code came from. Nothing here allocates. */
#ifndef VMJ_SNAPSHOTS_H
#define VMJ_SNAPSHOTS_H

#include "stack.h"

#include <string.h>

enum {
    VMJ_ENTRY_FRAME = 1 << 16,
    VMJ_ENTRY_CONTINUATION = 1 << 17,
    VMJ_ENTRY_UNCHANGED = 1 << 18,
    VMJ_FIRST_IR = 0x8000 /* Constants are below. */
};

enum { VMJ_IR_GUARD = 0x80, VMJ_IR_EQUAL = 8, VMJ_IR_NOT_EQUAL /* The last comparison. */ };

static inline unsigned vmj_entry_slot(uint32_t entry) { return entry >> 24; }
static inline unsigned vmj_entry_ir(uint32_t entry) { return entry & 0xffff; }

/* One snapshot, unpacked. */
typedef struct vmj_exit {
    const uint32_t *entries;
    uint8_t entry_count;
    uint16_t first_ir, ir_end;       /* The instructions whose guards leave by it. */
    const vmj_instruction *position; /* Where the interpreter goes on. */
} vmj_exit;

/* With VMJ_FROM_OUTSIDE, every function below takes copies of `trace` and `coroutine`. */
vmj_exit vmj_exit_of(vmj_access access, const vmj_trace *trace, unsigned number);

/* The link of the inlined frame that `entry` stands for, or 0 if it stands for something else. */
vmj_value vmj_entry_link(vmj_access access, const vmj_trace *trace, uint32_t entry);

/* The comparison that guards the exit, or else its position. */
const vmj_instruction *vmj_exit_origin(vmj_access access, const vmj_trace *trace,
                                       const vmj_exit *exit);

/* Appends the inlined functions, and last the one whose frame the trace runs in. */
void vmj_exit_push_frames(vmj_stack *stack, const vmj_trace *trace, const vmj_exit *exit);

/* As vmj_exit_push_frames, for the exit in force while `trace` runs on `coroutine` and the
 * processor is at `address`. That may be in a function that the trace called, or 0 for any such
 * function. False if the exit cannot be told. */
bool vmj_trace_push_running(vmj_stack *stack, const vmj_trace *trace,
                            const vmj_coroutine *coroutine, uintptr_t address);

/* Appends the rest of the stack under a trace that runs at `base`, given the result of the above.
 */
void vmj_stack_walk_compiled(vmj_stack *stack, const vmj_chain *chain, const vmj_value *base,
                             bool placed);

#endif
