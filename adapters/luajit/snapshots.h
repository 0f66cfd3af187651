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

/* The end of the IR instructions whose guards leave by this snapshot. */
static inline unsigned vmj_snapshot_end(const vmj_trace *trace, const vmj_snapshot *snapshot) {
    bool last = snapshot + 1 == trace->snapshots + trace->snapshot_count;
    return last ? trace->ir_end : snapshot[1].first_ir;
}

/* Where the interpreter goes on. */
static inline const vmj_instruction *vmj_snapshot_position(const vmj_trace *trace,
                                                           const vmj_snapshot *snapshot) {
    uint64_t packed;
    memcpy(&packed, trace->entries + snapshot->first_entry + snapshot->entry_count, sizeof packed);
    return (const vmj_instruction *)(uintptr_t)(packed >> 8);
}

/* The link of the inlined frame that `entry` stands for, or 0 if it stands for something else. */
vmj_value vmj_entry_link(const vmj_trace *trace, uint32_t entry);

/* The comparison that guards the snapshot's exit, or else its position. */
const vmj_instruction *vmj_snapshot_origin(const vmj_trace *trace, const vmj_snapshot *snapshot);

/* The snapshot in force while `trace` runs on `coroutine` and the processor is at `address`, which
 * may be in a function that the trace called. NULL if that cannot be told. */
const vmj_snapshot *vmj_snapshot_running(const vmj_trace *trace, const vmj_coroutine *coroutine,
                                         uintptr_t address);

/* Appends the inlined functions, and last the one whose frame the trace runs in. */
void vmj_snapshot_push_frames(vmj_stack *stack, const vmj_trace *trace,
                              const vmj_snapshot *snapshot);

#endif
