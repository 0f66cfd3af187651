/* Stands in front of a state's allocator, for the parts of the adapter that watch it. */
#ifndef VMJ_ALLOCATOR_H
#define VMJ_ALLOCATOR_H

#include "states.h"

/* Call it again when the state needs more to be watched. */
void vmj_allocator_wrap(vmj_state *state);

/* Follows the state's coroutines from now on, and has the allocator notice their deaths. */
void vmj_allocator_follow_turns(vmj_state *state);

/* False if the host has put an allocator of its own in front. The adapter's then stays, doing
 * nothing, and the state's slot must not be used again. */
bool vmj_allocator_unwrap(vmj_state *state);

/* The state's own allocator, with what headroom.h and turns.h need to see of it. */
void *vmj_allocate(void *context, void *old, size_t old_size, size_t size, vmj_state *state);

#endif
