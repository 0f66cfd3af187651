#if defined(__x86_64__) && !defined(VMSCOPE_PROCESSOR_X86_64_MACHINE_H)
#define VMSCOPE_PROCESSOR_X86_64_MACHINE_H

#include <elf.h>

#include "../machine_state.h"

#define VMS__PROCESSOR_IS_KNOWN 1
#define VMS__PROCESSOR_NAME "x86-64"

enum {
    VMS__ELF_MACHINE = EM_X86_64,
    VMS__RELOCATION_CALL = R_X86_64_JUMP_SLOT,
    VMS__RELOCATION_ADDRESS = R_X86_64_GLOB_DAT,
    VMS__RELOCATION_DATA = R_X86_64_64,
    VMS__DWARF_FP = 6,
    VMS__DWARF_SP = 7,
    VMS__DWARF_RETURN = 16,
    VMS__HAS_LINK_REGISTER = false,
    VMS__HAS_HOTSPOT_AND_MOAR = true,
    VMS__HAS_32_BIT_LOADER = true,
    VMS__SAVED_CONTEXT_AT = 0,
    VMS__SAVED_CONTEXT_BYTES = offsetof(ucontext_t, uc_sigmask),
    VMS__PERF_PC = 8,
    VMS__PERF_SP = 7,
    VMS__PERF_FP = 6,
    VMS__PERF_LUAJIT_BASE = 3, /* rdx */
    VMS__PERF_LUAJIT_PC = 1    /* rbx */
};

static inline uint64_t vms__cycles(void) { return __builtin_ia32_rdtsc(); }

static inline uintptr_t vms__thread_pointer(void) {
    uintptr_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

static inline vms__machine_state vms__machine_state_of(const ucontext_t *context) {
    const greg_t *all = context->uc_mcontext.gregs;
    return (vms__machine_state){.pc = (uintptr_t)all[REG_RIP],
                                .sp = (uintptr_t)all[REG_RSP],
                                .fp = (uintptr_t)all[REG_RBP]};
}

__attribute__((always_inline)) static inline vms__machine_state vms__machine_state_here(void) {
    vms__machine_state here = {0};
    __asm__ volatile("mov %%rbp, %2\n mov %%rsp, %1\n lea 0(%%rip), %0"
                     : "=a"(here.pc), "=m"(here.sp), "=m"(here.fp));
    return here;
}

static inline size_t vms__general_registers(const ucontext_t *context, uintptr_t *into) {
    for (size_t i = 0; i < REG_RSP; i++)
        into[i] = (uintptr_t)context->uc_mcontext.gregs[i];
    return REG_RSP;
}

static inline size_t vms__preserved_registers(const ucontext_t *context, uintptr_t *into) {
    static const int preserved[] = {REG_RBX, REG_RBP, REG_R12, REG_R13, REG_R14, REG_R15};
    size_t count = sizeof preserved / sizeof *preserved;
    for (size_t i = 0; i < count; i++)
        into[i] = (uintptr_t)context->uc_mcontext.gregs[preserved[i]];
    return count;
}

static inline long vms__system_call_result(const ucontext_t *context) {
    return (long)context->uc_mcontext.gregs[REG_RAX];
}

static inline uintptr_t vms__code_address(uintptr_t address) { return address; }

static inline bool vms__ends_with_call(const uint8_t code[8]) {
    bool is_call = code[3] == 0xe8;
    for (int length = 2; length <= 7; length++)
        is_call |= code[8 - length] == 0xff && (code[9 - length] & 0x38) == 0x10;
    return is_call;
}

static inline bool vms__is_in_call_stub(uint32_t instruction) { return (void)instruction, false; }

static inline bool vms__is_signal_return(uint64_t code) { return (void)code, false; }

#endif
