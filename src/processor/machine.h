/* The registers, stack and linkage of the processor that this is built for. Nothing outside this
 * folder asks which processor that is. Each processor's machine.h defines the following, and all of
 * its functions are safe in signal handlers.
 *
 * VMS__PROCESSOR_IS_KNOWN    1 if stacks can be unwound and the kernel's struct sigaction is known.
 * VMS__PROCESSOR_NAME        For messages.
 * VMS__ELF_MACHINE           The e_machine of a program that can load our libraries.
 * VMS__RELOCATION_*          The types that fill a call's slot, an address's slot, and plain data.
 * VMS__DWARF_*               DWARF's numbers for fp, sp, and the column of the return address.
 * VMS__HAS_LINK_REGISTER     Whether a call leaves its return address in a register.
 * VMS__HAS_HOTSPOT_AND_MOAR  Whether there are adapters for those two.
 * VMS__HAS_32_BIT_LOADER     Whether a 32-bit program is given an empty library as its loader.
 * VMS__SAVED_CONTEXT_*       How far above sp a signal's frame has its ucontext_t, and how much
 *                            of that holds the general registers.
 * VMS__PERF_*                perf_event_open's numbers for pc, sp and fp, and for the two
 *                            registers in which LuaJIT's interpreter keeps its place.
 *
 * vms__cycles                A counter that rises at a steady rate.
 * vms__thread_pointer        No two running threads have the same.
 * vms__machine_state_of      Reads an interrupted thread's registers.
 * vms__machine_state_here    The same for the calling function, valid for as long as that runs.
 * vms__general_registers     Copies those that may hold a pointer, and gives their number.
 * vms__preserved_registers   The same for those that a call preserves.
 * vms__system_call_result    What a system call has just returned, if the thread was in one.
 * vms__code_address          A return address without the signature that the processor may add.
 * vms__ends_with_call        Whether the eight bytes before an address end with a call.
 * vms__is_in_call_stub       Whether an instruction is part of a procedure linkage table, on a
 *                            processor whose linkers leave no call frame information for those.
 * vms__is_signal_return      The same for the eight bytes that a signal handler returns to. */
#ifndef VMSCOPE_PROCESSOR_MACHINE_H
#define VMSCOPE_PROCESSOR_MACHINE_H

#include "machine_state.h"

/* Each file tests the processor itself, because the vendored source joins them all. */
#include "aarch64/machine.h"
#include "other/machine.h"
#include "x86_64/machine.h"

#define VMS__CAN_UNWIND VMS__PROCESSOR_IS_KNOWN

static inline uintptr_t vms__interrupted_address(const ucontext_t *registers) {
    return vms__machine_state_of(registers).pc;
}

/* The kernel's own struct sigaction, which is the same on the known processors. */
typedef struct vms__kernel_action {
    uintptr_t handler;
    unsigned long flags;
    uintptr_t restorer;
    uint64_t mask;
} vms__kernel_action;

#endif
