/* All that the library does differently on each processor. */
#ifndef VMSCOPE_OS_PROCESSOR_H
#define VMSCOPE_OS_PROCESSOR_H

#include <pthread.h>
#include <ucontext.h>
#include <vmscope/base.h>

static inline uint64_t vms__cycles(void) {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t cycles;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(cycles));
    return cycles;
#else
    return vms_now_ns();
#endif
}

/* No two running threads have the same. */
static inline uintptr_t vms__thread_pointer(void) {
#if defined(__x86_64__)
    uintptr_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
#else
    return (uintptr_t)pthread_self();
#endif
}

static inline uintptr_t vms__interrupted_address(const ucontext_t *registers) {
#if defined(__x86_64__)
    return (uintptr_t)registers->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    return (uintptr_t)registers->uc_mcontext.pc;
#else
    (void)registers;
    return 0;
#endif
}

/* The registers that finding a caller takes. An `fp` of 0 is unknown. */
typedef struct vms__machine_state {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t fp;
} vms__machine_state;

#if defined(__x86_64__)
#define VMS__CAN_UNWIND 1
#else
#define VMS__CAN_UNWIND 0
#endif

/* How DWARF numbers them, and where a call leaves its return address: just below the caller's sp.
 */
enum { VMS__DWARF_FP = 6, VMS__DWARF_SP = 7, VMS__DWARF_PC = 16, VMS__RETURN_ADDRESS_AT = -8 };

static inline vms__machine_state vms__machine_state_of(const ucontext_t *registers) {
#if defined(__x86_64__)
    const greg_t *all = registers->uc_mcontext.gregs;
    return (vms__machine_state){(uintptr_t)all[REG_RIP], (uintptr_t)all[REG_RSP],
                                (uintptr_t)all[REG_RBP]};
#else
    (void)registers;
    return (vms__machine_state){0};
#endif
}

/* Valid for as long as the calling function runs. */
__attribute__((always_inline)) static inline vms__machine_state vms__machine_state_here(void) {
    vms__machine_state here = {0};
#if defined(__x86_64__)
    __asm__ volatile("mov %%rbp, %2\n mov %%rsp, %1\n lea 0(%%rip), %0"
                     : "=a"(here.pc), "=m"(here.sp), "=m"(here.fp));
#endif
    return here;
}

/* Whether the eight bytes before an address end with a call instruction. */
static inline bool vms__ends_with_call(const uint8_t code[8]) {
    bool is_call = code[3] == 0xe8;
    for (int length = 2; length <= 7; length++)
        is_call |= code[8 - length] == 0xff && (code[9 - length] & 0x38) == 0x10;
    return is_call;
}

/* The kernel's own struct sigaction, on processors where its layout is this one. */
#if defined(__x86_64__) || defined(__aarch64__)
#define VMS__HAS_KERNEL_ACTION 1
#else
#define VMS__HAS_KERNEL_ACTION 0
#endif

typedef struct vms__kernel_action {
    uintptr_t handler;
    unsigned long flags;
    uintptr_t restorer;
    uint64_t mask;
} vms__kernel_action;

#endif
