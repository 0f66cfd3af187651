/* Moves the recorder's stack from fiber to fiber. A fiber that was resumed runs under its resumer,
 * and one that was transferred to takes the place of the fiber that left. */
#ifndef VMSCOPE_RUBY_FIBERS_H
#define VMSCOPE_RUBY_FIBERS_H

#include "threads.h"

/* Does nothing if `context` is the fiber that the recorder has running already. */
void fibers_follow(thread *state, vm_context *context);

/* Drops every saved stack, and what each thread knows of its fibers. */
void fibers_forget(void);

#endif
