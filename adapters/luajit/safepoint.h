/* Runs a callback before the interpreter's next instruction, by borrowing the state's hook. The
 * hook that was there misses nothing. For the state's thread. */
#ifndef VMJ_SAFEPOINT_H
#define VMJ_SAFEPOINT_H

#include "state.h"

void vmj_safepoint_request(vmj_state *state, vmj_safepoint_callback *callback);
void vmj_safepoint_cancel(vmj_state *state);
bool vmj_is_safepoint_hook(lua_Hook hook);

#endif
