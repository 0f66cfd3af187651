/* Knows which coroutine is running, and which ones are waiting for it. */
#ifndef VML_COROUTINES_H
#define VML_COROUTINES_H

#include "state.h"

/* Wraps coroutine.resume and coroutine.wrap. With no call hook, nothing else reveals a switch, and
 * allocations, regions and hooks all need the running coroutine. */
void vml_coroutines_open(lua_State *L);

/* Learns the name of the functions that coroutine.wrap returns. */
void vml_coroutines_name(vml_state *state);

/* `L` runs now: it has been resumed, or those that it resumed have yielded or ended. */
void vml_coroutines_switch(vml_state *state, lua_State *L);

/* The same from the host, which may keep `L` where no walk finds it. */
void vml_coroutines_announce(vml_state *state, lua_State *L);

/* Starts telling the recorder of switches, so that regions are suspended with their coroutines. */
void vml_coroutines_mirror(vml_state *state);

/* For the allocator: a block of a coroutine's size is about to be freed. */
void vml_coroutines_forget(vml_state *state, lua_State *L);

void vml_coroutines_close(vml_state *state);

#endif
