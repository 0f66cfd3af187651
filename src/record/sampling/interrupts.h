/* Signals a thread as it uses the CPU, and hands each signal to a handler.
 *
 * Every thread has a timer, which fires at the kernel's ticks. A busy thread also gets a CPU
 * counter from perf_event_open, which keeps any rate but does not see time in the kernel. The
 * timer's signals then stand only for that time. */
#ifndef VMSCOPE_RECORD_SAMPLING_INTERRUPTS_H
#define VMSCOPE_RECORD_SAMPLING_INTERRUPTS_H

#include <ucontext.h>

#include "record/thread.h"

typedef struct vms__interrupt vms__interrupt;

/* `cpu_ns` is the CPU time that this interrupt stands for, on average. */
typedef void vms__interrupt_handler(vms_thread *thread, const ucontext_t *registers,
                                    uint64_t cpu_ns);

/* Sets the recording's signal. Call it once the process has started a thread. */
void vms__interrupts_prepare(vms_recording *recording);

/* These two need the thread's lock. Starting is for the OS thread that it is bound to, and does
 * nothing without a timer to be had. The handler no longer sees a thread once stopping returns. */
void vms__interrupt_start(vms_thread *thread, vms__interrupt_handler *handler);
void vms__interrupt_stop(vms__interrupt **interrupt);

/* Stops both the sampler's and the VM's own. Takes the thread's lock. */
void vms__interrupts_stop(vms_thread *thread);

/* Silences the thread's timers, or lets them run again. Needs its lock. Those that are started
 * during a pause begin silent. */
void vms__interrupts_run(vms_thread *thread, bool runs);

/* For the service thread, with no lock: silences every timer and counter of a paused recording. */
void vms__interrupts_pause(vms_recording *recording);

/* Says whether the thread should have a counter. Needs its lock. */
void vms__interrupt_want_counter(vms_thread *thread, bool wanted);

/* For the service thread, with private descriptors and no lock: opens and closes counters. It must
 * call the second before it ends. */
void vms__counters_tend(const vms_recording *recording);
void vms__counters_close(void);

/* Stops those that use SIGURG, if the program has taken it over. Needs the roster. */
void vms__interrupts_check(vms_recording *recording);

/* In a forked child, which has none of the timers. Threads must forget theirs too. */
void vms__interrupts_forget(void);

#endif
