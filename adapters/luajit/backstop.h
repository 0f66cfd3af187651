/* To report an aborted trace, LuaJIT looks down the stack for a Lua function. Older releases, such
 * as Debian 12's, do not stop at the bottom, and crash if there is none. That happens whenever a
 * coroutine's first function, or one that a host called, ends in a tail call of a built-in. So for
 * as long as such a built-in is being recorded, the bottom of the stack is made to pass for a Lua
 * function. */
#ifndef VMJ_BACKSTOP_H
#define VMJ_BACKSTOP_H

#include "state.h"

/* All three are for handlers of LuaJIT's events, which run on `L`. */

/* For the start of a trace: whether its recording could come to that. */
bool vmj_backstop_may_be_needed(vmj_state *state, lua_State *L);

/* For each instruction that is then recorded. */
void vmj_backstop_place(vmj_state *state, lua_State *L);

/* For any event. If the backstop is among the event's arguments, the built-in takes its place. `L`
 * is NULL outside a handler. */
void vmj_backstop_remove(vmj_state *state, lua_State *L);

#endif
