/* Two ways to signal a thread of this process as it uses the CPU. Neither signal is ever raised
 * while the thread waits, so neither cuts a system call short. */
#ifndef VMSCOPE_OS_CPU_TIMERS_H
#define VMSCOPE_OS_CPU_TIMERS_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* A timer is checked only at the kernel's ticks. One that expires in the kernel is signalled on the
 * way back from there. The signal has SI_TIMER and `tag`. */
bool vms__cpu_timer_create(timer_t *timer, int os_thread, int signal, void *tag);

/* A timer is silent until it is set, and when `first_ns` is 0. */
void vms__cpu_timer_set(timer_t timer, uint64_t first_ns, uint64_t period_ns);

/* A counter of perf_event_open keeps its period exactly, and is silent when that ends in the
 * kernel. The signal has POLL_IN and the descriptor that this returns; -1 if the kernel refuses.
 * The first in a while takes milliseconds. For a thread with private descriptors. */
int vms__cpu_counter_open(int os_thread, int signal, uint64_t period_ns);

#endif
