/* The interpreter keeps its frame's base in x19 and its next instruction in x21. Calls preserve
 * both, so it needs no spare. */
#ifndef VMSCOPE_PROCESSOR_AARCH64_LUAJIT_H
#define VMSCOPE_PROCESSOR_AARCH64_LUAJIT_H

enum {
    VMS__LUAJIT_IS_KNOWN = true,
    VMS__LUAJIT_SAVED_PC_INDEX = 1,
    VMS__LUAJIT_LINKS_BEFORE_PC = true,
    VMS__LUAJIT_CODE_UNIT = 4,
    VMS__LUAJIT_NAMES_TRACE = false
};

/* The hint is `bti c`, which lets an indirect call land here. */
#define VMS__LUAJIT_ALLOCATOR_ENTRY                                                                \
    "hint #34\n adrp x4, vmj_wrappings + .Lvmj_offset\n"                                           \
    "add x4, x4, :lo12:vmj_wrappings + .Lvmj_offset\n b .Lvmj_tail\n"
#define VMS__LUAJIT_ALLOCATOR_TAIL ".Lvmj_tail: ldr x16, [x4]\n br x16\n"

static inline vms__luajit_registers vms__luajit_registers_of(const ucontext_t *context) {
    const mcontext_t *all = &context->uc_mcontext;
    return (vms__luajit_registers){.stack = all->sp, .base = all->regs[19], .pc = all->regs[21]};
}

static inline bool vms__luajit_keeps_base(const uint8_t *code, size_t size) {
    return (void)code, (void)size, false;
}

#endif
