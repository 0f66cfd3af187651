/* Sampling. A thread that is running is sampled by a signal from its CPU clock, which sees a whole
 * stack. One that is blocked is read from the service thread, and is never woken. */
#ifndef VMSCOPE_RUBY_SAMPLES_H
#define VMSCOPE_RUBY_SAMPLES_H

#include "threads.h"

/* A thread's life, in order. Only samples_thread_running must be called on that thread, and a
 * thread that misses it is always read from outside. A forked child calls it again. */
void samples_thread_begin(thread *state);
void samples_thread_running(thread *state);
void samples_thread_ending(thread *state);
void samples_thread_ended(thread *state);

/* As vms_thread_bind, for the sampler too. */
void samples_thread_bind(thread *state, int os_thread);

/* Brackets time that the recorder charges to a phase, and that samples must leave alone. */
void samples_enter_phase(thread *state);
void samples_leave_phase(thread *state);

/* True if there have been samples since the last call, all in compiled code. The JIT then has
 * little to report, and a long loop to lose. For the service thread. */
bool samples_were_all_compiled(void);

/* For the service thread, with cache_lock. */
void samples_tick(thread *state, vms_thread *probe, vms_duration elapsed);

#endif
