#include "snapshots.h"

enum { LAST_TEST_OP = 15, JUMP_BIAS = 0x8000, SEARCHED_WORDS = 32 };

vmj_value vmj_entry_link(const vmj_trace *trace, uint32_t entry) {
    if (!(entry & VMJ_ENTRY_FRAME) || vmj_entry_slot(entry) <= 1)
        return 0;
    vmj_value link = trace->ir[vmj_entry_ir(entry) + 1].constant;
    return vmj_link_kind(link) == VMJ_LINK_VARARG ? 0 : link;
}

/* A comparison in the source gets a snapshot to itself. */
static bool guards_one_comparison(const vmj_trace *trace, const vmj_snapshot *snapshot) {
    unsigned guards = 0, comparisons = 0;
    for (unsigned at = snapshot->first_ir; at < vmj_snapshot_end(trace, snapshot); at++) {
        guards += (trace->ir[at].type & VMJ_IR_GUARD) != 0;
        comparisons += trace->ir[at].op <= VMJ_IR_NOT_EQUAL;
    }
    return guards == 1 && comparisons == 1;
}

const vmj_instruction *vmj_snapshot_origin(const vmj_trace *trace, const vmj_snapshot *snapshot) {
    const vmj_instruction *position = vmj_snapshot_position(trace, snapshot);
    if (!guards_one_comparison(trace, snapshot))
        return position;
    /* The position is the start of the branch that was not recorded. */
    for (const vmj_instruction *jump = position; vmj_op(*jump) < vmj_layout.op_function; jump--) {
        const vmj_instruction *target = jump + 1 + (int)(*jump >> 16) - JUMP_BIAS;
        if (vmj_op(*jump) == vmj_layout.op_jump && vmj_op(jump[-1]) <= LAST_TEST_OP &&
            (jump + 1 == position || target == position))
            return jump - 1;
    }
    return position;
}

const vmj_snapshot *vmj_snapshot_running(const vmj_trace *trace, const vmj_coroutine *coroutine,
                                         uintptr_t address) {
    /* A function that the trace called has its return address just below the trace's own part of
     * the C stack. */
    const uintptr_t *below =
        (uintptr_t *)((coroutine->c_frame & ~(uintptr_t)3) - trace->c_stack_bytes);
    for (int i = 1; address - trace->code >= trace->code_size; i++) {
        if (i > SEARCHED_WORDS)
            return NULL;
        address = below[-i] - 1;
    }
    const vmj_snapshot *snapshot = trace->snapshots + trace->snapshot_count - 1;
    while (snapshot->code_offset > address - trace->code)
        snapshot--;
    return snapshot;
}

void vmj_snapshot_push_frames(vmj_stack *stack, const vmj_trace *trace,
                              const vmj_snapshot *snapshot) {
    const uint32_t *entries = trace->entries + snapshot->first_entry;
    vmj_stack_push_code(stack, vmj_snapshot_origin(trace, snapshot));
    for (int i = snapshot->entry_count - 1; i >= 0; i--) {
        vmj_value link = vmj_entry_link(trace, entries[i]);
        if (vmj_link_kind(link) >= VMJ_LINK_PCALL) {
            bool has_handler = link / sizeof link > 2;
            vmj_stack_push_builtin(stack, has_handler ? vmj_layout.builtin_xpcall
                                                      : vmj_layout.builtin_pcall);
            continue;
        }
        if (vmj_link_kind(link) == VMJ_LINK_CONTINUATION) {
            /* The return address is two slots down. */
            int at = i - 1;
            while (at >= 0 && vmj_entry_slot(entries[at]) + 2 > vmj_entry_slot(entries[i]))
                at--;
            bool found = at >= 0 && (entries[at] & VMJ_ENTRY_CONTINUATION);
            link = found ? trace->ir[vmj_entry_ir(entries[at]) + 1].constant : 0;
        }
        if (link && !vmj_link_kind(link))
            vmj_stack_push_code(stack, (const vmj_instruction *)(uintptr_t)link - 1);
    }
}
