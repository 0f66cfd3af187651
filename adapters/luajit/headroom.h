/* Before November 2025, LuaJIT ran the handlers of its events on the program's own stack, and asked
 * for room where it cannot take an error. Near the stack's limit, a program would then overflow
 * early, or die. So this watches the allocator, and mutes events while some stack has its largest
 * size. */
#ifndef VMJ_HEADROOM_H
#define VMJ_HEADROOM_H

#include "states.h"

/* vmj_allocator_wrap must follow. */
void vmj_headroom_start(vmj_state *state);

/* The rest is for the allocator. `block` may be NULL if `size` is 0. */
bool vmj_is_full_stack(const vmj_value *block, size_t size);

/* For each block of vmj_headroom_watched_from bytes or more, with the change that it made to the
 * number of full stacks. */
void vmj_headroom_count(vmj_state *state, int change);
size_t vmj_headroom_watched_from(const vmj_state *state);

#endif
