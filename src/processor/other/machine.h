/* On any other processor, probes and timers work. Registers read as 0, no stack is unwound, and no
 * import is redirected. */
#if !defined(__x86_64__) && !defined(__aarch64__) && !defined(VMSCOPE_PROCESSOR_OTHER_MACHINE_H)
#define VMSCOPE_PROCESSOR_OTHER_MACHINE_H

#include <errno.h>
#include <pthread.h>
#include <vmscope/base.h>

#include "../machine_state.h"

#define VMS__PROCESSOR_IS_KNOWN 0
#define VMS__PROCESSOR_NAME "this processor"

enum {
    VMS__ELF_MACHINE = 0,
    VMS__RELOCATION_CALL = -1,
    VMS__RELOCATION_ADDRESS = -1,
    VMS__RELOCATION_DATA = -1,
    VMS__DWARF_FP = 0,
    VMS__DWARF_SP,
    VMS__DWARF_RETURN,
    VMS__HAS_LINK_REGISTER = false,
    VMS__HAS_HOTSPOT_AND_MOAR = false,
    VMS__HAS_32_BIT_LOADER = false,
    VMS__SAVED_CONTEXT_AT = 0,
    VMS__SAVED_CONTEXT_BYTES = 0,
    VMS__PERF_PC = 0,
    VMS__PERF_SP = 0,
    VMS__PERF_FP = 0,
    VMS__PERF_LUAJIT_BASE = 0,
    VMS__PERF_LUAJIT_PC = 0
};

static inline uint64_t vms__cycles(void) { return vms_now_ns(); }

static inline uintptr_t vms__thread_pointer(void) { return (uintptr_t)pthread_self(); }

static inline vms__machine_state vms__machine_state_of(const ucontext_t *context) {
    return (void)context, (vms__machine_state){0};
}

static inline vms__machine_state vms__machine_state_here(void) { return (vms__machine_state){0}; }

static inline size_t vms__general_registers(const ucontext_t *context, uintptr_t *into) {
    return (void)context, (void)into, 0;
}

static inline size_t vms__preserved_registers(const ucontext_t *context, uintptr_t *into) {
    return (void)context, (void)into, 0;
}

/* A caller does least harm if it takes the thread to have been waiting. */
static inline long vms__system_call_result(const ucontext_t *context) {
    return (void)context, -EINTR;
}

static inline uintptr_t vms__code_address(uintptr_t address) { return address; }

static inline bool vms__ends_with_call(const uint8_t code[8]) { return (void)code, false; }

static inline bool vms__is_in_call_stub(uint32_t instruction) { return (void)instruction, false; }

static inline bool vms__is_signal_return(uint64_t code) { return (void)code, false; }

#endif
