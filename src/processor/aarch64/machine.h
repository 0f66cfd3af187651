#if defined(__aarch64__) && !defined(VMSCOPE_PROCESSOR_AARCH64_MACHINE_H)
#define VMSCOPE_PROCESSOR_AARCH64_MACHINE_H

#include <elf.h>
#include <signal.h>

#include "../machine_state.h"

#define VMS__PROCESSOR_IS_KNOWN 1
#define VMS__PROCESSOR_NAME "aarch64"

enum {
    VMS__ELF_MACHINE = EM_AARCH64,
    VMS__RELOCATION_CALL = R_AARCH64_JUMP_SLOT,
    VMS__RELOCATION_ADDRESS = R_AARCH64_GLOB_DAT,
    VMS__RELOCATION_DATA = R_AARCH64_ABS64,
    VMS__DWARF_FP = 29,
    VMS__DWARF_SP = 31,
    VMS__DWARF_RETURN = 30,
    VMS__HAS_LINK_REGISTER = true,
    VMS__HAS_HOTSPOT_AND_MOAR = false,
    VMS__HAS_32_BIT_LOADER = false,
    VMS__SAVED_CONTEXT_AT = sizeof(siginfo_t),
    VMS__SAVED_CONTEXT_BYTES = offsetof(ucontext_t, uc_mcontext.pstate),
    VMS__PERF_PC = 32,
    VMS__PERF_SP = 31,
    VMS__PERF_FP = 29,
    VMS__PERF_LUAJIT_BASE = 19,
    VMS__PERF_LUAJIT_PC = 21
};

/* Without the barrier, the processor may read the counter long before the code that comes first. */
static inline uint64_t vms__cycles(void) {
    uint64_t cycles;
    __asm__ volatile("isb\n mrs %0, cntvct_el0" : "=r"(cycles));
    return cycles;
}

static inline uintptr_t vms__thread_pointer(void) { return (uintptr_t)__builtin_thread_pointer(); }

static inline vms__machine_state vms__machine_state_of(const ucontext_t *context) {
    const mcontext_t *all = &context->uc_mcontext;
    return (vms__machine_state){all->pc, all->sp, all->regs[29], all->regs[30]};
}

/* Claiming to change x30 makes the compiler save the return address on the stack first. */
__attribute__((always_inline)) static inline vms__machine_state vms__machine_state_here(void) {
    vms__machine_state here = {0};
    __asm__ volatile("mov %2, x29\n mov %1, sp\n adr %0, ."
                     : "=r"(here.pc), "=r"(here.sp), "=r"(here.fp)
                     :
                     : "x30");
    return here;
}

static inline size_t vms__general_registers(const ucontext_t *context, uintptr_t *into) {
    enum { COUNT = 30 };
    for (size_t i = 0; i < COUNT; i++)
        into[i] = context->uc_mcontext.regs[i];
    return COUNT;
}

static inline size_t vms__preserved_registers(const ucontext_t *context, uintptr_t *into) {
    enum { FIRST = 19, COUNT = 11 };
    for (size_t i = 0; i < COUNT; i++)
        into[i] = context->uc_mcontext.regs[FIRST + i];
    return COUNT;
}

static inline long vms__system_call_result(const ucontext_t *context) {
    return (long)context->uc_mcontext.regs[0];
}

/* This is xpaclri, written so that a processor without pointer authentication passes over it. */
static inline uintptr_t vms__code_address(uintptr_t address) {
    register uintptr_t link __asm__("x30") = address;
    __asm__("hint #7" : "+r"(link));
    return link;
}

/* The calls are bl, and blr with or without authentication. */
static inline bool vms__ends_with_call(const uint8_t code[8]) {
    uint32_t last = code[4] | code[5] << 8 | code[6] << 16 | (uint32_t)code[7] << 24;
    return (last & 0xfc000000) == 0x94000000 || (last & 0xfefff000) == 0xd63f0000;
}

/* A stub is: adrp x16; ldr x17, [x16, n]; add x16, x16, n; br x17. */
static inline bool vms__is_in_call_stub(uint32_t instruction) {
    return (instruction & 0x9f00001f) == 0x90000010 || (instruction & 0xffc003ff) == 0xf9400211 ||
           (instruction & 0xffc003ff) == 0x91000210 || instruction == 0xd61f0220;
}

/* The code is: mov x8, SYS_rt_sigreturn; svc 0. */
static inline bool vms__is_signal_return(uint64_t code) {
    return code == UINT64_C(0xd4000001d2801168);
}

#endif
