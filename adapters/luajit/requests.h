/* Makes each of nginx's requests a region, named by its location. The region lasts from the
 * request's first Lua until nginx frees it, or until its Lua runs in another location. Subrequests
 * are part of their main request. */
#ifndef VMJ_REQUESTS_H
#define VMJ_REQUESTS_H

#include <lua.h>

void vmj_requests_start(void);
void vmj_requests_stop(void);

/* Makes a coroutine that nginx is about to start a task, inside its request if it has one. */
void vmj_requests_make_task(lua_State *L);

#endif
