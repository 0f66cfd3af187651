/* The interpreter keeps its frame's base in rdx and its next instruction in rbx. Around a helper
 * that never needs the base, such as `pow`, it keeps that in rbp. */
#ifndef VMSCOPE_PROCESSOR_X86_64_LUAJIT_H
#define VMSCOPE_PROCESSOR_X86_64_LUAJIT_H

#include <string.h>

enum {
    VMS__LUAJIT_IS_KNOWN = true,
    VMS__LUAJIT_SAVED_PC_INDEX = 3,
    VMS__LUAJIT_LINKS_BEFORE_PC = false,
    VMS__LUAJIT_CODE_UNIT = 1,
    VMS__LUAJIT_NAMES_TRACE = true
};

#define VMS__LUAJIT_ALLOCATOR_ENTRY                                                                \
    "endbr64\n lea vmj_wrappings + .Lvmj_offset(%rip), %r8\n jmp *(%r8)\n"
#define VMS__LUAJIT_ALLOCATOR_TAIL ""

static inline vms__luajit_registers vms__luajit_registers_of(const ucontext_t *context) {
    const greg_t *all = context->uc_mcontext.gregs;
    return (vms__luajit_registers){(uintptr_t)all[REG_RSP], (uintptr_t)all[REG_RDX],
                                   (uintptr_t)all[REG_RBP], (uintptr_t)all[REG_RBX]};
}

static inline bool vms__luajit_keeps_base(const uint8_t *code, size_t size) {
    static const uint8_t from_register[] = {0x48, 0x89, 0xea};        /* mov rdx, rbp */
    static const uint8_t from_coroutine[] = {0x48, 0x8b, 0x55, 0x20}; /* mov rdx, [rbp+32] */
    for (size_t i = 0; i + sizeof from_coroutine <= size; i++) {
        if (memcmp(code + i, from_register, sizeof from_register) == 0)
            return true;
        if (memcmp(code + i, from_coroutine, sizeof from_coroutine) == 0)
            return false;
    }
    return false;
}

#endif
