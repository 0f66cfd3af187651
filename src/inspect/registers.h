#ifndef VMSCOPE_INSPECT_REGISTERS_H
#define VMSCOPE_INSPECT_REGISTERS_H

#include <dump/host.h>

/* Has the kernel copy a running thread's registers at a timer's interrupt. Unlike ptrace, that
 * cannot cut a system call short. False if perf_event_open is refused, or the thread does not run.
 */
bool registers_sample(int thread, vmd_registers *into);

#endif
