/* The block that was allocated last. It is held back until LuaJIT has written its type into it. */
#ifndef VMJ_NEWEST_H
#define VMJ_NEWEST_H

#include "state.h"

void vmj_newest_report_slowly(vmj_state *state);

/* Reports the block, if there is one. Call this before the call path changes. */
static inline void vmj_newest_report(vmj_state *state) {
    if (state->heap.newest.block)
        vmj_newest_report_slowly(state);
}

#endif
