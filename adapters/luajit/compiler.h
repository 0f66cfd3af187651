/* Traces that are compiled, aborted, blacklisted and flushed. */
#ifndef VMJ_COMPILER_H
#define VMJ_COMPILER_H

#include <lua.h>
#include <stdbool.h>

void vmj_compiler_start(void);

/* Records a "trace" event, whose arguments are on the stack. True for the start of a trace. */
bool vmj_compiler_event(lua_State *L);

/* Drops the trace that is being recorded, whose end will not be seen. */
void vmj_compiler_missed_events(void);

#endif
