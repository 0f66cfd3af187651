/* Traces that are compiled, aborted, blacklisted and flushed. */
#ifndef VMJ_COMPILER_H
#define VMJ_COMPILER_H

#include <lua.h>

void vmj_compiler_start(void);

/* Records a "trace" event, whose arguments are on the stack. */
void vmj_compiler_event(lua_State *L);

#endif
