/* Says where the running thread is, for an allocation, a wait or a collection. Nothing here
 * allocates a Ruby object. */
#ifndef VMSCOPE_RUBY_PLACE_H
#define VMSCOPE_RUBY_PLACE_H

#include "threads.h"

/* Stacks are cut at this many frames, unless calls are recorded. */
enum { PLACE_DEPTH = 2048 };

/* The tier of a script frame. YJIT leaves a return address in each frame that it runs, and ZJIT
 * leaves no sign. */
static inline vms_tier place_tier(bool has_jit_return) {
    return has_jit_return ? VMS_TIER_JIT : session.zjit ? VMS_TIER_UNKNOWN : VMS_TIER_INTERP;
}

/* Makes the recorder's next event belong to the stack of `context`. */
void place_next_event(thread *state, vm_context *context);

/* Puts the functions of a stack into the cache. */
void place_name_frames(const vm_context *context);

/* The line that the innermost script frame has reached, or 0. For the allocator's hook. */
uint32_t place_allocating_line(const vm_context *context);

/* For the collector's marking, after which code may be freed and its address used again. */
void place_forget_lines(void);

#endif
