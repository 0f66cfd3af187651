/* What the adapter reads of rb_fiber_t, which holds its fiber's context. The public API cannot say
 * which fiber resumed another, or when one is freed. */
#ifndef VMSCOPE_RUBY_VM_FIBER_H
#define VMSCOPE_RUBY_VM_FIBER_H

#include "vm.h"

/* Runs a fiber to find the fields. False if this build of Ruby has other layouts. */
bool vm_fiber_check(void);

vm_context *vm_fiber_context(VALUE fiber);

/* The Fiber, for any context but that of a thread which has never had another. */
VALUE vm_fiber_object(const vm_context *context);

/* True for the fiber that a thread begins with. */
bool vm_fiber_is_root(const vm_context *context);

/* The fiber that has resumed this one and waits for it to yield, or NULL. The second function makes
 * safe reads, for a fiber that may be freed meanwhile. Both are safe in signal handlers. */
vm_context *vm_fiber_resumer(const vm_context *context);
vm_context *vm_fiber_read_resumer(const vm_context *context);

/* How many values the last switch to this fiber passed. */
int vm_fiber_values_received(const vm_context *context);

/* The code of the fiber's block, with the environment around it; or 0 if that is written in C. */
VALUE vm_fiber_code(const vm_context *context, const VALUE **env);

/* Has `notice` called as the collector frees the fiber, in whatever Ractor is sweeping. There is
 * one such function for all fibers. */
void vm_fiber_watch_free(const vm_context *context, void (*notice)(const void *context));

#endif
