/* Keeps the recorder's stack equal to LuaJIT's, from the events of a hook. A frame's token is the
 * slot of its link. LuaJIT reports no return from a C function, so after one the hook also asks for
 * the next instruction. */
#ifndef VMJ_TRACKER_H
#define VMJ_TRACKER_H

#include "state.h"

enum { VMJ_TRACKED_EVENTS = LUA_MASKCALL | LUA_MASKRET };

/* The turn of `L` is the last that began. */
void vmj_track(vmj_tracker *tracker, lua_State *L, lua_Debug *event);

/* Catches up with the caller of the running C function, after events were missed. */
void vmj_tracker_catch_up(vmj_tracker *tracker, lua_State *L);

/* Catches up with a coroutine that is in a call of C, before another's turn begins on top of it. */
void vmj_tracker_stand_in(vmj_tracker *tracker, const vmj_coroutine *resumer);

/* Gives the recorder the frames of every turn afresh. The last is in a call of C. */
void vmj_tracker_rebuild(vmj_tracker *tracker);

/* Has the hook called at the next instruction, for a C function whose call it did not see. */
void vmj_tracker_step(vmj_tracker *tracker, lua_State *L);

/* Drops the frames of the last turn. */
void vmj_tracker_clear(vmj_tracker *tracker);

#endif
