/* Sees the switches that Lua code makes, with no hook and with the JIT on.
 *
 * LuaJIT switches in assembly. The objects of those built-ins are changed in place into C functions
 * that do the same, so copies that the program already has change too, and names, tracebacks and
 * traces stay as they were. A switch then costs more, so this waits until it is needed. Compiled
 * code remembers which kind of function it called, so a change either way may flush it. */
#ifndef VMJ_BUILTINS_H
#define VMJ_BUILTINS_H

#include "states.h"

#include <lua.h>

/* `L` is the running coroutine of the recorded state. */
void vmj_builtins_watch(vmj_state *state, lua_State *L);

/* For a state that is no longer recorded. Not in a finaliser. */
void vmj_builtins_restore(lua_State *L);

#endif
