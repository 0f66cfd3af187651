/* Listens to the compiler through jit.attach. LuaJIT has one handler for each event, so the
 * program's own, such as that of -jv, is called from the adapter's. */
#ifndef VMJ_EVENTS_H
#define VMJ_EVENTS_H

#include <lua.h>
#include <stdbool.h>

void vmj_events_start(lua_State *L);
void vmj_events_stop(lua_State *L);

bool vmj_is_event_handler(lua_CFunction function);

#endif
