/* On x86-64 the interpreter keeps its frame's base in rdx and its next instruction in rbx, and its
 * stack pointer is the coroutine's C frame. Before it calls C it stores the base in the coroutine,
 * except for helpers that never need it, such as `pow`. Then the base is in rbp, and the helper may
 * have pushed that. No register is trusted until the frames that it points to agree with it. */
#include "registers.h"

#include <pthread.h>
#include <string.h>
#include <ucontext.h>
#include <vmscope/walks.h>

enum { SEARCHED_PUSHES = 48, SEARCHED_CODE_BYTES = 24 };

typedef struct machine {
    uintptr_t stack, base, spare_base, pc;
} machine;

#ifdef __x86_64__
bool vmj_registers_are_known(void) { return true; }

static machine machine_of(const ucontext_t *context) {
    const greg_t *all = context->uc_mcontext.gregs;
    return (machine){(uintptr_t)all[REG_RSP], (uintptr_t)all[REG_RDX], (uintptr_t)all[REG_RBP],
                     (uintptr_t)all[REG_RBX]};
}
#else
bool vmj_registers_are_known(void) { return false; }

static machine machine_of(const ucontext_t *context) {
    (void)context;
    return (machine){0};
}
#endif

/* A thread's own descriptor is at the top of its stack, and the first thread's stack is above all
 * others. */
bool vmj_registers_run(const void *registers, const vmj_coroutine *coroutine) {
    uintptr_t stack = machine_of(registers).stack, top = (uintptr_t)pthread_self();
    uintptr_t c_frame = vmj_c_frame_of(coroutine);
    return c_frame >= stack && !(stack < top && top < c_frame);
}

bool vmj_registers_interpret(const void *registers, const vmj_coroutine *coroutine) {
    return machine_of(registers).stack == vmj_c_frame_of(coroutine);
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
    static const uint8_t from_register[] = {0x48, 0x89, 0xea};        /* mov rdx, rbp */
    static const uint8_t from_coroutine[] = {0x48, 0x8b, 0x55, 0x20}; /* mov rdx, [rbp+32] */
    uint8_t code[SEARCHED_CODE_BYTES];
    if (!vms_read(code, (const void *)return_address, sizeof code))
        return false;
    for (size_t i = 0; i + sizeof from_coroutine <= sizeof code; i++) {
        if (memcmp(code + i, from_register, sizeof from_register) == 0)
            return true;
        if (memcmp(code + i, from_coroutine, sizeof from_coroutine) == 0)
            return false;
    }
    return false;
}

/* This reads other functions' part of the machine's stack. */
__attribute__((no_sanitize("address"))) static vmj_position
find_under_helper(const vmj_coroutine *coroutine, machine at) {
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

vmj_position vmj_registers_position(const void *registers, const vmj_coroutine *coroutine) {
    machine at = machine_of(registers);
    uintptr_t depth = vmj_c_frame_of(coroutine) - at.stack;
    vmj_position found;
    if (depth == 0) {
        bool known = find_in_interpreter(coroutine, at.base, at.pc, &found) ||
                     find_in_interpreter(coroutine, at.spare_base, at.pc, &found);
        return known ? found : vmj_saved_position(VMJ_INTERRUPTED, coroutine);
    }
    /* Helpers in assembly, such as that of `%`, leave every register of the interpreter's alone. */
    vmj_value slot;
    if (depth == sizeof(void *) && vms_read(&slot, (const vmj_value *)at.base - 1, sizeof slot) &&
        is_executing(function_at(coroutine, at.base), at.pc))
        return (vmj_position){(const vmj_value *)at.base, at.pc, false};
    return find_under_helper(coroutine, at);
}
