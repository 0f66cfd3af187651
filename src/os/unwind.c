#include "os/unwind.h"

#include <string.h>

#include "os/frame_rules.h"

enum { MOST_SEARCHED_WORDS = 512 };

static bool read_stack_word(vms__unwinding *stack, uintptr_t address, uintptr_t *word) {
    size_t at = address - stack->copied_from;
    if (at >= stack->copied || stack->copied - at < sizeof *word) {
        stack->copied =
            vms__read_some(stack->copy, stack->copied_from = address, sizeof stack->copy);
        at = 0;
    }
    if (stack->copied < sizeof *word)
        return false;
    memcpy(word, stack->copy + at, sizeof *word);
    return true;
}

static bool step_by_rule(vms__unwinding *stack, vms__frame_rule rule, vms__machine_state *state) {
    bool is_on_fp = rule.kind == VMS__FRAME_FROM_FP || rule.kind == VMS__FRAME_THROUGH_FP;
    uintptr_t end = (is_on_fp ? state->fp : state->sp) + (uintptr_t)(intptr_t)rule.offset;
    if (rule.kind < VMS__FRAME_FROM_SP || (is_on_fp && state->fp < state->sp))
        return false;
    if (rule.kind >= VMS__FRAME_THROUGH_SP) {
        if (!read_stack_word(stack, end, &end))
            return false;
        end += rule.addend;
    }
    vms__machine_state caller = {.sp = end, .fp = rule.fp_at == VMS__FP_LOST ? 0 : state->fp};
    uintptr_t fp_at = rule.fp_at == VMS__FP_AT_FP ? state->fp : end + (uintptr_t)rule.fp_at;
    /* An epilogue leaves the rule as it was after it has popped fp. */
    bool is_saved = rule.fp_at != VMS__FP_KEPT && rule.fp_at != VMS__FP_LOST && fp_at >= state->sp;
    if (end <= state->sp || (is_saved && !read_stack_word(stack, fp_at, &caller.fp)) ||
        !read_stack_word(stack, end + (uintptr_t)VMS__RETURN_ADDRESS_AT, &caller.pc))
        return false;
    *state = caller;
    return true;
}

static bool step_out_of_handler(vms__unwinding *stack, vms__machine_state *state) {
    ucontext_t *saved = (ucontext_t *)(void *)stack->copy;
    stack->copied = 0;
    if (!vms_read(saved, (const void *)state->sp, offsetof(ucontext_t, uc_sigmask)))
        return false;
    *state = vms__machine_state_of(saved);
    return true;
}

static bool step_by_search(vms__unwinding *stack, const vms__module *interpreter,
                           vms__machine_state *state) {
    uintptr_t at = state->sp, word;
    uint8_t code[8];
    for (int i = 0; i < MOST_SEARCHED_WORDS && read_stack_word(stack, at, &word); i++) {
        at += sizeof word;
        if (vms__module_holds(interpreter, word) &&
            vms_read(code, (const void *)(word - sizeof code), sizeof code) &&
            vms__ends_with_call(code)) {
            *state = (vms__machine_state){word, at, 0};
            return true;
        }
    }
    return false;
}

void vms__unwind(vms__unwinding *into, vms__machine_state from, const vms__module *interpreter) {
    into->depth = into->copied = 0;
    into->is_whole = false;
    vms__modules_refresh();
    for (bool is_return = false; from.pc && into->depth < VMS__MOST_MACHINE_FRAMES;) {
        uintptr_t address = from.pc - is_return;
        vms__frame_rule rule = vms__frame_rule_at(address);
        vms__machine_frame *frame = &into->frames[into->depth++];
        *frame = (vms__machine_frame){address, 0, rule.into_function, (uint16_t)rule.module};
        if ((into->is_whole = rule.kind == VMS__FRAME_OUTERMOST))
            return;
        is_return = rule.kind != VMS__FRAME_SIGNAL;
        bool may_search = !rule.module || vms__module_holds(interpreter, address);
        if (!(is_return ? step_by_rule(into, rule, &from) : step_out_of_handler(into, &from)) &&
            !(may_search && step_by_search(into, interpreter, &from)))
            return;
        frame->end = from.sp;
        /* A coroutine's stack may end with a return address of 0. */
        into->is_whole = !from.pc;
    }
}
