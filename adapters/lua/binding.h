/* Gives a Lua state its vml_state, finds that again, and takes it away. */
#ifndef VML_BINDING_H
#define VML_BINDING_H

#include "state.h"

/* Puts `allocator` in place, which must be the same for every state, with nothing switched on. NULL
 * without memory. */
vml_state *vml_state_new(lua_State *L, lua_State *main, lua_Alloc allocator);

/* Takes the allocator out again. `L` is any coroutine of the state. */
void vml_state_free(vml_state *state, lua_State *L);

/* Frees what vml_state_free had to keep for a Lua state that is gone now. */
void vml_state_free_retired(const lua_State *main);

/* The attached state that `L` belongs to, or NULL. For the OS thread that runs it now. It may use
 * one slot of the stack. */
vml_state *vml_state_of(lua_State *L);

#endif
