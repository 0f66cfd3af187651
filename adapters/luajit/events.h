/* Listens to the compiler through jit.attach. LuaJIT has one handler for each event, so the
 * program's own, such as that of -jv, is called from the adapter's. */
#ifndef VMJ_EVENTS_H
#define VMJ_EVENTS_H

#include "states.h"

#include <lua.h>
#include <stdbool.h>

typedef struct vmj_events {
    bool is_listening, is_muted;
    /* A bit for each event: that the adapter wants it, and that the program has a handler too. */
    uint8_t wanted, shared;
} vmj_events;

void vmj_events_start(vmj_state *state, lua_State *L);
void vmj_events_stop(vmj_state *state, lua_State *L);

/* See headroom.h. It may run inside the allocator. */
void vmj_events_mute(vmj_state *state, bool is_tight);

bool vmj_is_event_handler(lua_CFunction function);

#endif
