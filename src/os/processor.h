/* All that the library does differently on each processor. */
#ifndef VMSCOPE_OS_PROCESSOR_H
#define VMSCOPE_OS_PROCESSOR_H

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
