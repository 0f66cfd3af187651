/* Knows which coroutine is running, and which ones are waiting for it. */
#ifndef VML_COROUTINES_H
#define VML_COROUTINES_H

#include "state.h"

/* Wraps the functions that make and resume coroutines. With no call hook, nothing else reveals a
 * switch, and allocations, regions, tasks and hooks all need the running coroutine. */
void vml_coroutines_open(lua_State *L);

/* Learns the name of the functions that coroutine.wrap returns. */
void vml_coroutines_name(vml_state *state);

/* Keeps vml_state.chain from now on. */
void vml_coroutines_follow(vml_state *state);

/* `L` runs now: it has been resumed, or those that it resumed have yielded or ended. */
void vml_coroutines_switch(vml_state *state, lua_State *L);

/* These bracket a call of lua_resume by a host, which may keep `L` where no walk finds it. A host
 * that resumes coroutines is their event loop. `values` are on top of the stack of `L`. */
void vml_coroutines_host_resumes(vml_state *state, lua_State *L);
void vml_coroutines_host_returns(vml_state *state, lua_State *L, int values);

/* For vms_lua_running, by which a host says that `L` runs now. */
void vml_coroutines_announce(vml_state *state, lua_State *L);

/* For the allocator: a block of a coroutine's size is about to be freed. */
void vml_coroutines_forget(vml_state *state, lua_State *L);

#endif
