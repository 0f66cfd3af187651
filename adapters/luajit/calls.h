/* The hook behind `calls` and `types`. Compiled code runs no hooks, so the JIT is off meanwhile. */
#ifndef VMJ_CALLS_H
#define VMJ_CALLS_H

#include "layout.h"

/* With `injected`, no frame on the stack is the program's. */
void vmj_calls_start(lua_State *L, bool injected);
void vmj_calls_stop(lua_State *L);

/* See vmj_tracker_stand_in. */
void vmj_calls_stand_in(const vmj_coroutine *resumer);

/* Drops all compiled code, unless a finaliser is running. */
void vmj_calls_flush_traces(lua_State *L);

/* Reports a hook that C code has put in the place of the adapter's. For the recorder's on_tick. */
void vmj_calls_check_hook(void);

#endif
