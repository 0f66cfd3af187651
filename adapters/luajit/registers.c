/* The interpreter keeps its frame's base and its next instruction in registers, and its stack
 * pointer is the coroutine's C frame. Before it calls C it stores the base in the coroutine, except
 * for helpers that never need it, such as `pow`. Then the base is in a register that the helper may
 * have pushed. No register is trusted until the frames that it points to agree with it. */
#include "registers.h"

#include <pthread.h>
#include <vmscope/walks.h>

enum { SEARCHED_PUSHES = 48, SEARCHED_CODE_BYTES = 24 };

bool vmj_registers_are_known(void) { return VMS__LUAJIT_IS_KNOWN; }

/* A thread's own descriptor is at the top of its stack, and the first thread's stack is above all
 * others. */
bool vmj_registers_run(const void *registers, const vmj_coroutine *coroutine) {
    uintptr_t stack = vms__luajit_registers_of(registers).stack, top = (uintptr_t)pthread_self();
    uintptr_t c_frame = vmj_c_frame_of(coroutine);
    return c_frame >= stack && !(stack < top && top < c_frame);
}

/* A call that uses a link register leaves the stack pointer alone, so a helper that needs no frame
 * counts as the interpreter. Only the state rules out a C function. */
bool vmj_registers_interpret(const void *registers, const vmj_coroutine *coroutine) {
    return (!VMS__HAS_LINK_REGISTER || coroutine->global->activity == VMJ_INTERPRETING) &&
           vms__luajit_registers_of(registers).stack == vmj_c_frame_of(coroutine);
}

static bool is_in_stack(const vmj_coroutine *coroutine, uintptr_t base) {
    return vmj_is_sound_base(VMJ_AT_REST, coroutine, (const vmj_value *)base) &&
           (const vmj_value *)base > coroutine->stack + VMJ_FIRST_LINK;
}

static const vmj_function *function_at(const vmj_coroutine *coroutine, uintptr_t base) {
    return is_in_stack(coroutine, base) ? vmj_function_in(((const vmj_value *)base)[-2]) : NULL;
}

static bool is_executing(const vmj_function *function, uintptr_t pc) {
    return vmj_resumes_in(function, pc) ||
           (function && function->builtin && pc == (uintptr_t)(function->code + 1));
}

/* In a call or a return, the base is the callee's and the instruction the caller's. The callee's
 * slot may hold its result by then, so the moment is given to the caller. */
static bool find_in_interpreter(const vmj_coroutine *coroutine, uintptr_t base, uintptr_t pc,
                                vmj_position *found) {
    if (!is_in_stack(coroutine, base))
        return false;
    const vmj_value *link = (const vmj_value *)base - 1;
    *found = (vmj_position){link + 1, pc, false};
    if (is_executing(function_at(coroutine, base), pc))
        return true;
    const vmj_value *caller = vmj_link_kind(pc) ? NULL : vmj_find_caller(coroutine, link, pc);
    if (caller) {
        found->base = caller + 1;
        return true;
    }
    /* What is left is a built-in that uses the register for something else, or a tail call. */
    const vmj_function *function = function_at(coroutine, base);
    found->skips_frame = !function || !function->builtin;
    return vmj_find_caller(coroutine, link, *link) != NULL;
}

/* Read from how the interpreter gets its base back after the call. */
static bool helper_leaves_base_in_register(uintptr_t return_address) {
    uint8_t code[SEARCHED_CODE_BYTES];
    return vms_read(code, (const void *)return_address, sizeof code) &&
           vms__luajit_keeps_base(code, sizeof code);
}

/* This reads other functions' part of the machine's stack. */
__attribute__((no_sanitize("address"))) static vmj_position
find_under_helper(const vmj_coroutine *coroutine, vms__luajit_registers at) {
    vmj_position found = vmj_saved_position(VMJ_INTERRUPTED, coroutine);
    const uintptr_t *pushed = (const uintptr_t *)vmj_c_frame_of(coroutine) - 1;
    size_t count = ((uintptr_t)pushed - at.stack) / sizeof *pushed;
    count = count < SEARCHED_PUSHES ? count : SEARCHED_PUSHES;
    if (coroutine->global->activity != VMJ_INTERPRETING || !helper_leaves_base_in_register(*pushed))
        return found;
    for (size_t i = 1; i <= count && !function_at(coroutine, at.spare_base); i++)
        at.spare_base = *(pushed - i);
    const vmj_function *function = function_at(coroutine, at.spare_base);
    for (size_t i = 1; i <= count && !is_executing(function, at.pc); i++)
        at.pc = *(pushed - i);
    return function ? (vmj_position){(const vmj_value *)at.spare_base, at.pc, false} : found;
}

/* For a base that may be stale, in a stack that may have been freed. */
static bool may_hold_function(const vmj_coroutine *coroutine, uintptr_t base) {
    vmj_value slot;
    vmj_function function;
    vmj_prototype prototype;
    return is_in_stack(coroutine, base) &&
           vms_read(&slot, (const vmj_value *)base - 2, sizeof slot) && vmj_function_in(slot) &&
           vms_read(&function, vmj_pointer(slot), offsetof(vmj_function, address)) &&
           function.type == VMJ_FUNCTION &&
           (function.builtin ||
            (vms_read(&prototype, vmj_prototype_of(&function), sizeof prototype) &&
             prototype.type == VMJ_PROTOTYPE));
}

/* With a link register, the return address is at no fixed place, and cannot tell whether the base
 * was stored. The first helper that needed the two registers has pushed them, so the search goes
 * from the outermost push to the registers themselves, for a base and an instruction that agree. */
__attribute__((no_sanitize("address"))) static vmj_position
search_under_helper(const vmj_coroutine *coroutine, vms__luajit_registers at) {
    const uintptr_t *pushed = (const uintptr_t *)vmj_c_frame_of(coroutine) - 1;
    size_t count = (vmj_c_frame_of(coroutine) - at.stack) / sizeof *pushed;
    count = count < SEARCHED_PUSHES ? count : SEARCHED_PUSHES;
    for (size_t i = 0; coroutine->global->activity == VMJ_INTERPRETING && i <= count; i++) {
        uintptr_t base = i < count ? *(pushed - i) : at.base;
        if (!may_hold_function(coroutine, base))
            continue;
        for (size_t j = 0; j <= count; j++) {
            uintptr_t pc = j < count ? *(pushed - j) : at.pc;
            if (is_executing(function_at(coroutine, base), pc))
                return (vmj_position){(const vmj_value *)base, pc, false};
        }
    }
    return vmj_saved_position(VMJ_INTERRUPTED, coroutine);
}

vmj_position vmj_registers_position(const void *registers, const vmj_coroutine *coroutine) {
    vms__luajit_registers at = vms__luajit_registers_of(registers);
    uintptr_t depth = vmj_c_frame_of(coroutine) - at.stack;
    vmj_position found;
    if (depth == 0) {
        bool known = find_in_interpreter(coroutine, at.base, at.pc, &found) ||
                     find_in_interpreter(coroutine, at.spare_base, at.pc, &found);
        return known ? found : vmj_saved_position(VMJ_INTERRUPTED, coroutine);
    }
    if (VMS__HAS_LINK_REGISTER)
        return search_under_helper(coroutine, at);
    /* Helpers in assembly, such as that of `%`, leave every register of the interpreter's alone. */
    vmj_value slot;
    if (depth == sizeof(void *) && vms_read(&slot, (const vmj_value *)at.base - 1, sizeof slot) &&
        is_executing(function_at(coroutine, at.base), at.pc))
        return (vmj_position){(const vmj_value *)at.base, at.pc, false};
    return find_under_helper(coroutine, at);
}
