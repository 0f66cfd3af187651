/* Reports what the state's allocator does, for `alloc`, `live` and `gc`. */
#ifndef VMJ_HEAP_H
#define VMJ_HEAP_H

#include "state.h"

/* Does nothing if the heap is watched already, or if nothing that is recorded needs that. */
void vmj_heap_start(vmj_state *state);

/* For a pause: stops watching, unless there are live objects whose frees must be seen. */
void vmj_heap_rest(vmj_state *state);

#endif
