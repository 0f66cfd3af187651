/* Follows the coroutines that a host or a C module resumes. Such a host is their event loop. */
#ifndef VMJ_RESUMES_H
#define VMJ_RESUMES_H

#include "states.h"

#include <lua.h>

/* These bracket a call of lua_resume. vmj_resumes_begin gives the `resumer` for vmj_resumes_end,
 * which is NULL if the state was not recorded then. */
lua_State *vmj_resumes_begin(vmj_state *state, lua_State *L);
void vmj_resumes_end(lua_State *L, lua_State *resumer);

/* See vms_lua_running. */
void vmj_resumes_announce(vmj_state *state, lua_State *L);

#endif
