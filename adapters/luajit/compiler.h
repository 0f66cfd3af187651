/* Traces that are compiled, aborted, blacklisted and flushed. */
#ifndef VMJ_COMPILER_H
#define VMJ_COMPILER_H

#include "state.h"

void vmj_compiler_start(vmj_state *state);
void vmj_compiler_stop(vmj_state *state);

/* Records a "trace" event, whose arguments are on the stack. True for the start of a trace. */
bool vmj_compiler_event(vmj_state *state, lua_State *L);

/* Drops the trace that is being recorded, whose end will not be seen. */
void vmj_compiler_missed_events(vmj_state *state);

#endif
