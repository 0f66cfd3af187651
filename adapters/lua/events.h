/* What the adapter does when Lua calls a hook: it records the event, and does whatever work has
 * been waiting for a point where Lua's API may be used. */
#ifndef VML_EVENTS_H
#define VML_EVENTS_H

#include "compat.h"

/* Handles any event, and whatever is waiting for the hook. */
void vml_general_hook(lua_State *L, lua_Debug *event);

/* The hook of a coroutine on which the program has one too. It passes events on to that. */
void vml_shared_hook(lua_State *L, lua_Debug *event);

/* What a borrowed hook does before it passes the event on. `L` need not be of a recorded state. */
void vml_borrowed_hook(lua_State *L, lua_Debug *event);

#endif
