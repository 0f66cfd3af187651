/* Fibers as the recorder's tasks.
 *
 * A fiber that was resumed runs on top of its resumer. One that was transferred to, or that a
 * scheduler runs, stands apart, since whoever woke it is not its caller. Only a scheduler's fibers
 * await; all others are parked.
 *
 * Samples find a fiber's resumers by themselves. So switches are followed only once something needs
 * them: calls, a scheduler or a region. */
#ifndef VMSCOPE_RUBY_FIBERS_H
#define VMSCOPE_RUBY_FIBERS_H

#include "threads.h"

/* For the start of a recording, once its threads are known, and for its end, before they go. */
void fibers_start(void);
void fibers_stop(void);

/* Has switches followed for the rest of the recording. Not for the collector's hooks. */
void fibers_need(void);

/* Does nothing if `context` is the fiber that the recorder has running already. Ruby has no event
 * for a switch that an interrupt cuts short, so call this before relying on the running task. */
void fibers_follow(thread *state, vm_context *context);

/* Makes the running fiber a task, if it is not one yet, so that a region can belong to it. Gives
 * the place for its request, or NULL without memory. That lasts only until Ruby code runs. */
request *fibers_own_regions(thread *state);

/* Drops every task, when the frames that they have saved are out of date. */
void fibers_forget(void);

/* For a thread whose recorder has ended. */
void fibers_forget_thread(thread *state);

/* For the collector's marking. */
void fibers_mark(const thread *state);

#endif
