/* The adapter refuses to record, so none of this is used. */
#ifndef VMSCOPE_PROCESSOR_OTHER_LUAJIT_H
#define VMSCOPE_PROCESSOR_OTHER_LUAJIT_H

enum {
    VMS__LUAJIT_IS_KNOWN = false,
    VMS__LUAJIT_SAVED_PC_INDEX = 1,
    VMS__LUAJIT_LINKS_BEFORE_PC = true,
    VMS__LUAJIT_CODE_UNIT = 4,
    VMS__LUAJIT_NAMES_TRACE = false
};

#define VMS__LUAJIT_ALLOCATOR_ENTRY ""
#define VMS__LUAJIT_ALLOCATOR_TAIL ""

static inline vms__luajit_registers vms__luajit_registers_of(const ucontext_t *context) {
    return (void)context, (vms__luajit_registers){0};
}

static inline bool vms__luajit_keeps_base(const uint8_t *code, size_t size) {
    return (void)code, (void)size, false;
}

#endif
