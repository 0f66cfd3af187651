/* Makes each of nginx's requests a region, named by its location. The region lasts from the
 * request's first Lua until nginx frees it, or until its Lua runs in another location. Subrequests
 * are part of their main request. */
#ifndef VMJ_REQUESTS_H
#define VMJ_REQUESTS_H

#include "state.h"

void vmj_requests_start(vmj_state *state);
void vmj_requests_stop(vmj_state *state);

/* Makes a coroutine that nginx is about to start a task, inside its request if it has one. */
void vmj_requests_make_task(vmj_state *state, lua_State *L);

/* These bracket a call of lua_pcall, which may run a request's filter. The second is needed only if
 * the first is true. */
bool vmj_requests_begin_call(vmj_state *state, lua_State *L);
void vmj_requests_end_call(vmj_state *state);

#endif
