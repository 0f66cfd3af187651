/* Says where the running thread is, for an allocation, a wait or a collection. Nothing here
 * allocates a Ruby object. */
#ifndef VMSCOPE_RUBY_PLACE_H
#define VMSCOPE_RUBY_PLACE_H

#include "threads.h"

/* The tier of a script frame. YJIT leaves a return address in each frame that it runs, and ZJIT
 * leaves no sign. */
static inline vms_tier place_tier(bool has_jit_return) {
    return has_jit_return ? VMS_TIER_JIT : session.zjit ? VMS_TIER_UNKNOWN : VMS_TIER_INTERP;
}

/* While calls are recorded, this brings the recorder's stack in line with that of `context`. */
typedef void place_synchroniser(thread *state, vm_context *context);

void place_init(place_synchroniser *synchronise);

/* Makes the recorder's next event belong to the stack of `context`. The time that this takes
 * depends on how much of the stack has changed since the last call, and not on its depth. */
void place_next_event(thread *state, vm_context *context);

/* As place_next_event, for the allocator's hook. Gives the line of the innermost script frame, or
 * 0. */
uint32_t place_next_allocation(thread *state, vm_context *context);

/* As place_next_allocation, for a block, from inside malloc. */
uint32_t place_next_block(thread *state, vm_context *context);

/* The frames of `innermost` and of its resumers as far as `outermost`. They last until the next
 * call of anything here. */
const vms_location *place_stack(const vm_context *innermost, const vm_context *outermost,
                                size_t *depth);

/* Puts the functions of a stack's innermost frames into the cache. */
void place_name_frames(const vm_context *context);

/* For the collector's marking, after the cache has forgotten: puts back the functions that are
 * running and keeps them from moving, so that samples taken from now on can be named. */
void place_pin_frames(const vm_context *context);

/* For the collector's marking, after which code may be freed and its address used again. */
void place_forget_lines(void);

#endif
