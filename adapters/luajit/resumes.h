/* Follows the coroutines that a host or a C module resumes. Such a host is their event loop. */
#ifndef VMJ_RESUMES_H
#define VMJ_RESUMES_H

#include <lua.h>

/* Redirects the process's calls of lua_resume, the first time. */
void vmj_resumes_watch(void);

/* See vms_lua_running. */
void vmj_resumes_announce(lua_State *L);

#endif
