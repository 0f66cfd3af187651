/* Keeps the recorder's stack the same as Lua's. */
#ifndef VML_CALLS_H
#define VML_CALLS_H

#include "frames.h"

/* The hook where the structs are read. It handles plain calls and returns itself, and leaves the
 * rest to vml_general_hook. */
void vml_direct_hook(lua_State *L, lua_Debug *event);

/* Records any call or return of the running coroutine. */
void vml_calls_event(vml_state *state, lua_State *L, lua_Debug *event);

/* Makes `frame` the recorder's innermost. That drops frames which an error has unwound, and adds
 * those which were entered unseen. */
void vml_calls_align(vml_state *state, vml_frame frame);

/* Gives the recorder the frames of every running coroutine afresh. `innermost` is of the last. */
void vml_calls_rebuild(vml_state *state, vml_frame innermost);

#endif
