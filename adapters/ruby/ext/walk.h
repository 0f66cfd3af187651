/* Copies a thread's stack for the recorder's sampler, without the global lock or Ruby's help.
 *
 * Asking Ruby for a sample means an interrupt, and an interrupt throws every running frame out of
 * compiled code: a long loop would stay in the interpreter. So the stack is copied as plain words,
 * which naming.h turns into functions. */
#ifndef VMSCOPE_RUBY_WALK_H
#define VMSCOPE_RUBY_WALK_H

#include "walked_frame.h"

void walk_init(void);

/* The host's walk_stack. */
bool walk_stack(void *unused, vms_thread *recorded, vms_walk *walk);

#endif
