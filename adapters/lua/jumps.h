/* Jumps for the trace, from the line hook. It makes Lua check every instruction, which distorts the
 * trace's times, so it is on only with VMSCOPE_LUA_TRACE_JUMPS=1. */
#ifndef VML_JUMPS_H
#define VML_JUMPS_H

#include "state.h"

bool vml_jumps_wanted(const vml_state *state);

/* Takes every event of the running coroutine. */
void vml_jumps_event(vml_state *state, lua_State *L, const lua_Debug *event);

#endif
