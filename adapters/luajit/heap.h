/* Reports what the state's allocator does, for `alloc`, `live` and `gc`. */
#ifndef VMJ_HEAP_H
#define VMJ_HEAP_H

#include "states.h"

typedef struct vmj_heap {
    bool is_watched;
    atomic_bool is_allocating;
    struct {
        void *block; /* NULL if there is none. */
        size_t size;
        bool resized;
        uint32_t line;
    } newest;
} vmj_heap;

/* Does nothing if the heap is watched already, or if nothing that is recorded needs that. */
void vmj_heap_start(vmj_state *state);

/* For a pause: stops watching, unless there are live objects whose frees must be seen. */
void vmj_heap_rest(vmj_state *state);

/* The state's allocator from then on. */
void *vmj_heap_allocate(void *context, void *old, size_t old_size, size_t size, vmj_state *state);

/* Reports the newest block. It is held back until LuaJIT has written its type into it, so call this
 * before the call path changes. */
void vmj_heap_settle(vmj_state *state);

#endif
