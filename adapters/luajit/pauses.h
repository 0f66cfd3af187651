/* While the recording is paused a state rests: its hooks are off, and its JIT runs again. */
#ifndef VMJ_PAUSES_H
#define VMJ_PAUSES_H

#include "states.h"

#include <vmscope/vmscope.h>

/* For the state's thread, in a C function that `L` has called. */
void vmj_pauses_follow(vmj_state *state, lua_State *L, bool rests);

/* For any thread: whether the state's hooks are to go off, or to come back. */
bool vmj_pauses_are_due(const vmj_state *state);

#endif
