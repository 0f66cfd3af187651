#include "os/unwind.h"

#include <pthread.h>
#include <string.h>

#include "os/errno_guard.h"
#include "os/frame_rules.h"

enum {
    MOST_SEARCHED_WORDS = 512,
    LARGEST_FRAME = 64 << 10,
    KNOWN_RETURNS = 1024,
    GUARD_MARGIN = 64 << 10,
    /* The first thread's stack may grow without limit, and other mappings then lie in its range. */
    MOST_TRUSTED_STACK = 8 << 20
};

vms__stack_bounds vms__own_stack(void) {
    static _Thread_local vms__stack_bounds bounds;
    static _Thread_local bool was_asked;
    if (was_asked)
        return bounds;
    VMS__KEEP_ERRNO;
    was_asked = true;
    pthread_attr_t attributes;
    void *lowest;
    size_t size;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return bounds;
    if (pthread_attr_getstack(&attributes, &lowest, &size) == 0) {
        bounds.end = (uintptr_t)lowest + size;
        bounds.start = bounds.end - (size < MOST_TRUSTED_STACK ? size : MOST_TRUSTED_STACK);
    }
    pthread_attr_destroy(&attributes);
    return bounds;
}

__attribute__((no_sanitize("address", "thread"))) static inline uintptr_t
read_mapped_word(uintptr_t address) {
    return *(const volatile uintptr_t *)address;
}

static bool copy_stack_word(vms__unwinding *stack, uintptr_t address, uintptr_t *word) {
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

static inline bool read_stack_word(vms__unwinding *stack, uintptr_t address, uintptr_t *word) {
    if (address < stack->mapped.start || address >= stack->mapped.end || address % sizeof *word)
        return copy_stack_word(stack, address, word);
    *word = read_mapped_word(address);
    return true;
}

static uintptr_t bytes_of(int16_t words) { return (uintptr_t)words * sizeof(uintptr_t); }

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
    vms__machine_state caller = {
        .pc = state->link, .sp = end, .fp = rule.fp_at == VMS__REGISTER_LOST ? 0 : state->fp};
    uintptr_t fp_at = rule.fp_at == VMS__REGISTER_AT_FP ? state->fp : end + bytes_of(rule.fp_at);
    /* An epilogue leaves the rule as it was after it has popped fp. */
    bool is_saved =
        rule.fp_at != VMS__REGISTER_KEPT && rule.fp_at != VMS__REGISTER_LOST && fp_at >= state->sp;
    /* Only a function that was interrupted has a known link register, and it may have no frame. */
    bool has_caller =
        rule.return_at == VMS__REGISTER_KEPT
            ? state->link && end >= state->sp
            : end > state->sp && read_stack_word(stack, end + bytes_of(rule.return_at), &caller.pc);
    if (!has_caller || (is_saved && !read_stack_word(stack, fp_at, &caller.fp)))
        return false;
    caller.pc = vms__code_address(caller.pc);
    *state = caller;
    return true;
}

static bool returns_from_handler(uintptr_t pc) {
    uint64_t code;
    return VMS__HAS_LINK_REGISTER && vms_read(&code, (const void *)pc, sizeof code) &&
           vms__is_signal_return(code);
}

static bool step_out_of_handler(vms__unwinding *stack, vms__machine_state *state) {
    ucontext_t *saved = (ucontext_t *)(void *)stack->copy;
    stack->copied = 0;
    if (!vms_read(saved, (const void *)(state->sp + VMS__SAVED_CONTEXT_AT),
                  VMS__SAVED_CONTEXT_BYTES))
        return false;
    *state = vms__machine_state_of(saved);
    return true;
}

/* Any thread or handler writes an entry: an address, doubled, plus one if it follows a call. */
static bool follows_call(uintptr_t address) {
    static uintptr_t known[KNOWN_RETURNS];
    uintptr_t *slot = &known[address % KNOWN_RETURNS];
    uintptr_t entry = __atomic_load_n(slot, __ATOMIC_RELAXED);
    if (entry / 2 == address)
        return entry % 2;
    uint8_t code[8];
    bool follows = vms_read(code, (const void *)(address - sizeof code), sizeof code) &&
                   vms__ends_with_call(code);
    __atomic_store_n(slot, address * 2 + follows, __ATOMIC_RELAXED);
    return follows;
}

/* Where calls use a link register, a saved return address may lie anywhere in a frame, and does not
 * show where that ends. But the caller's fp is saved just under it, and points to the place where
 * the caller has saved its own caller's. The caller's rule then gives its sp. */
static bool place_by_frame_record(vms__unwinding *stack, uintptr_t return_at,
                                  vms__machine_state *caller) {
    vms__frame_rule rule = vms__frame_rule_at(caller->pc - 1);
    if (!read_stack_word(stack, return_at - sizeof return_at, &caller->fp) || rule.fp_at >= 0 ||
        caller->fp <= return_at || caller->fp - return_at > LARGEST_FRAME)
        return false;
    if (rule.kind == VMS__FRAME_FROM_SP)
        caller->sp = caller->fp - bytes_of(rule.fp_at) - (uintptr_t)rule.offset;
    return caller->sp > return_at;
}

static bool step_by_search(vms__unwinding *stack, const vms__module *interpreter,
                           vms__machine_state *state) {
    uintptr_t at = state->sp, word;
    for (int i = 0; i < MOST_SEARCHED_WORDS && read_stack_word(stack, at, &word);
         i++, at += sizeof word) {
        vms__machine_state caller = {.pc = vms__code_address(word), .sp = at + sizeof word};
        if (vms__module_holds(interpreter, caller.pc) && follows_call(caller.pc) &&
            (!VMS__HAS_LINK_REGISTER || place_by_frame_record(stack, at, &caller))) {
            *state = caller;
            return true;
        }
    }
    return false;
}

void vms__unwind(vms__unwinding *into, vms__machine_state from, vms__stack_bounds own,
                 const vms__module *interpreter) {
    /* All above the stack pointer is in use, unless a frame has just run into a guard page. */
    bool is_on_own = from.sp >= own.start + GUARD_MARGIN && from.sp < own.end;
    into->mapped = (vms__stack_bounds){from.sp, is_on_own ? own.end & -sizeof(uintptr_t) : 0};
    into->depth = into->copied = 0;
    into->is_whole = false;
    vms__modules_refresh();
    for (bool is_return = false; from.pc && into->depth < VMS__MOST_MACHINE_FRAMES;) {
        uintptr_t address = from.pc - is_return;
        vms__frame_rule rule = vms__frame_rule_at(address);
        vms__machine_frame *frame = &into->frames[into->depth++];
        *frame = (vms__machine_frame){address, 0, rule.into_function, rule.module};
        if ((into->is_whole = rule.kind == VMS__FRAME_OUTERMOST))
            return;
        is_return = rule.kind != VMS__FRAME_SIGNAL &&
                    (rule.kind != VMS__FRAME_UNKNOWN || !returns_from_handler(from.pc));
        bool may_search = !rule.module || vms__module_holds(interpreter, address);
        if (!(is_return ? step_by_rule(into, rule, &from) : step_out_of_handler(into, &from)) &&
            !(may_search && step_by_search(into, interpreter, &from)))
            return;
        frame->end = from.sp;
        /* A coroutine's stack may end with a return address of 0. */
        into->is_whole = !from.pc;
    }
}
