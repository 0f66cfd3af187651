/* nginx's coroutines. Its scheduler resumes every one of them itself: to resume another, or to
 * spawn a thread, a coroutine yields. The C function in which it yields says why. */
#ifndef VMJ_NGINX_H
#define VMJ_NGINX_H

#include "state.h"

/* Whether the state is one of nginx's. */
bool vmj_nginx_owns(lua_State *L);

/* Does nothing unless the state is nginx's by now, and nothing a second time. */
void vmj_nginx_start(vmj_state *state, lua_State *L);
void vmj_nginx_stop(vmj_state *state, lua_State *L);

/* These bracket a call of lua_resume, and are false if the recorded state is not nginx's. At the
 * end, the turn of `L` is the last that began. */
bool vmj_nginx_begin_turn(vmj_state *state, lua_State *L);
bool vmj_nginx_end_turn(vmj_state *state, lua_State *L);

/* For a coroutine that is being freed. */
void vmj_nginx_forget(vmj_state *state, const void *coroutine);

#endif
