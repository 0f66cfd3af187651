#include "snapshots.h"

#include <vmscope/names.h>

enum { LAST_TEST_OP = 15, JUMP_BIAS = 0x8000, SEARCHED_WORDS = 32 };

static vmj_value constant_of(vmj_access access, const vmj_trace *trace, uint32_t entry) {
    return VMJ_VIEW(access, vmj_ir, trace->ir + vmj_entry_ir(entry) + 1)->constant;
}

vmj_value vmj_entry_link(vmj_access access, const vmj_trace *trace, uint32_t entry) {
    if (!(entry & VMJ_ENTRY_FRAME) || vmj_entry_slot(entry) <= 1)
        return 0;
    vmj_value link = constant_of(access, trace, entry);
    return vmj_link_kind(link) == VMJ_LINK_VARARG ? 0 : link;
}

vmj_exit vmj_exit_of(vmj_access access, const vmj_trace *trace, unsigned number) {
    const vmj_snapshot *snapshot = VMJ_VIEW(access, vmj_snapshot, trace->snapshots + number);
    const uint32_t *entries = trace->entries + snapshot->first_entry;
    const uint32_t *packed = entries + snapshot->entry_count;
    uint64_t low = *VMJ_VIEW(access, uint32_t, packed);
    uint64_t high = *VMJ_VIEW(access, uint32_t, packed + 1);
    bool last = number + 1 == trace->snapshot_count;
    return (vmj_exit){
        .entries = entries,
        .entry_count = snapshot->entry_count,
        .first_ir = snapshot->first_ir,
        .ir_end = last ? (uint16_t)trace->ir_end
                       : VMJ_VIEW(access, vmj_snapshot, trace->snapshots + number + 1)->first_ir,
        .position = (const vmj_instruction *)(uintptr_t)((high << 32 | low) >> 8)};
}

/* A comparison in the source gets a snapshot to itself. */
static bool guards_one_comparison(vmj_access access, const vmj_trace *trace, const vmj_exit *exit) {
    unsigned guards = 0, comparisons = 0;
    for (unsigned at = exit->first_ir; at < exit->ir_end && guards <= 1; at++) {
        const vmj_ir *ir = VMJ_VIEW(access, vmj_ir, trace->ir + at);
        guards += (ir->type & VMJ_IR_GUARD) != 0;
        comparisons += ir->op <= VMJ_IR_NOT_EQUAL;
    }
    return guards == 1 && comparisons == 1;
}

const vmj_instruction *vmj_exit_origin(vmj_access access, const vmj_trace *trace,
                                       const vmj_exit *exit) {
    if (!guards_one_comparison(access, trace, exit))
        return exit->position;
    /* The position is the start of the branch that was not recorded. */
    for (const vmj_instruction *at = exit->position; at > exit->position - JUMP_BIAS; at--) {
        vmj_instruction jump = *VMJ_VIEW(access, vmj_instruction, at);
        if (vmj_op(jump) >= vmj_layout.op_function)
            break;
        const vmj_instruction *target = at + 1 + (int)(jump >> 16) - JUMP_BIAS;
        if (vmj_op(jump) == vmj_layout.op_jump &&
            (at + 1 == exit->position || target == exit->position) &&
            vmj_op(*VMJ_VIEW(access, vmj_instruction, at - 1)) <= LAST_TEST_OP)
            return at - 1;
    }
    return exit->position;
}

/* A continuation's return address is two slots under its link, which is the entry at `index`. */
static vmj_value continuation_of(vmj_access access, const vmj_trace *trace, const vmj_exit *exit,
                                 int index) {
    unsigned slot = vmj_entry_slot(*VMJ_VIEW(access, uint32_t, exit->entries + index));
    while (index-- > 0) {
        uint32_t entry = *VMJ_VIEW(access, uint32_t, exit->entries + index);
        if (vmj_entry_slot(entry) + 2 <= slot)
            return entry & VMJ_ENTRY_CONTINUATION ? constant_of(access, trace, entry) : 0;
    }
    return 0;
}

void vmj_exit_push_frames(vmj_stack *stack, const vmj_trace *trace, const vmj_exit *exit) {
    vmj_access access = stack->access;
    uint32_t innermost = stack->depth;
    vmj_stack_push_code(stack, vmj_exit_origin(access, trace, exit));
    for (int i = exit->entry_count - 1; i >= 0 && !stack->broken; i--) {
        uint32_t entry = *VMJ_VIEW(access, uint32_t, exit->entries + i);
        vmj_value link = vmj_entry_link(access, trace, entry);
        if (vmj_link_kind(link) >= VMJ_LINK_PCALL) {
            bool has_handler = link / sizeof link > 2;
            vmj_stack_push(stack, (vmj_frame){.builtin = has_handler ? vmj_layout.builtin_xpcall
                                                                     : vmj_layout.builtin_pcall});
            continue;
        }
        if (vmj_link_kind(link) == VMJ_LINK_CONTINUATION)
            link = continuation_of(access, trace, exit, i);
        if (link && !vmj_link_kind(link))
            vmj_stack_push_code(stack, (const vmj_instruction *)(uintptr_t)link - 1);
    }
    if (stack->depth > innermost)
        stack->frames[innermost].tier =
            stack->depth > innermost + 1 ? VMS_TIER_JIT_INLINED : VMS_TIER_JIT;
}

/* A function that the trace called has its return address just below the trace's own part of the
 * machine's stack. */
__attribute__((no_sanitize("address"))) static bool
find_return_address(vmj_access access, const vmj_trace *trace, const vmj_coroutine *coroutine,
                    uintptr_t *address) {
    const uintptr_t *below = (uintptr_t *)(vmj_c_frame_of(coroutine) - trace->c_stack_bytes);
    for (int i = 1; *address - trace->code >= trace->code_size; i++) {
        if (i > SEARCHED_WORDS || !coroutine->c_frame)
            return false;
        *address = *VMJ_VIEW(access, uintptr_t, below - i) - 1;
    }
    return true;
}

bool vmj_trace_push_running(vmj_stack *stack, const vmj_trace *trace,
                            const vmj_coroutine *coroutine, uintptr_t address) {
    if (trace->type != VMJ_TRACE || !trace->snapshot_count ||
        !find_return_address(stack->access, trace, coroutine, &address))
        return false;
    unsigned number = trace->snapshot_count - 1;
    while (number && VMJ_VIEW(stack->access, vmj_snapshot, trace->snapshots + number)->code_offset >
                         (address - trace->code) / VMS__LUAJIT_CODE_UNIT)
        number--;
    vmj_exit exit = vmj_exit_of(stack->access, trace, number);
    vmj_exit_push_frames(stack, trace, &exit);
    return true;
}

void vmj_stack_walk_compiled(vmj_stack *stack, const vmj_chain *chain, const vmj_value *base,
                             bool placed) {
    uint32_t innermost = stack->depth;
    vmj_stack_walk_chain(stack, chain, (vmj_position){.base = base, .skips_frame = placed});
    if (!placed && stack->depth > innermost)
        stack->frames[innermost].tier = VMS_TIER_JIT;
}
