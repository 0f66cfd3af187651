/* The hook behind `calls` and `types`. Compiled code runs no hooks, so the JIT is off meanwhile. */
#ifndef VMJ_CALLS_H
#define VMJ_CALLS_H

#include "state.h"
#include "tracker.h"

/* With `injected`, no frame on the stack is the program's. */
void vmj_calls_start(vmj_state *state, lua_State *L, bool injected);
void vmj_calls_stop(vmj_state *state, lua_State *L);

/* For a pause: the first takes the hook off and lets the JIT run, and the second undoes that. */
void vmj_calls_rest(vmj_state *state, lua_State *L);
void vmj_calls_wake(vmj_state *state, lua_State *L);

/* Drops all compiled code, unless a finaliser is running. */
void vmj_calls_flush_traces(vmj_state *state, lua_State *L);

/* Reports a hook that C code has put in the place of the adapter's. For the recorder's on_tick. */
void vmj_calls_check_hook(vmj_state *state);

#endif
