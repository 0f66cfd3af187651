/* Listens to the compiler through jit.attach. LuaJIT has one handler for each event, so the
 * program's own, such as that of -jv, is called from the adapter's. */
#ifndef VMJ_EVENTS_H
#define VMJ_EVENTS_H

#include "state.h"

void vmj_events_start(vmj_state *state, lua_State *L);
void vmj_events_stop(vmj_state *state, lua_State *L);

/* See headroom.h. It may run inside the allocator. */
void vmj_events_mute(vmj_state *state, bool is_tight);

#endif
