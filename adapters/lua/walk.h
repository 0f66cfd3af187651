/* Copies a state's stack from its structs, at any instruction or from another thread. */
#ifndef VML_WALK_H
#define VML_WALK_H

#include "state.h"

/* Adds to the frames of `walk`. Sets `*running` to the coroutine of the innermost one, if there is
 * one. False if the stack was being moved. `*running` starts as NULL, or as a coroutine that is
 * known to run. */
bool vml_walk(vml_state *state, vms_walk *walk, lua_State **running);

/* The coroutine that runs now, for a caller on its OS thread that was not told. */
lua_State *vml_walk_to_running(vml_state *state);

/* As vml_walk_to_running, for a state that is not being recorded, and from any thread. NULL if no
 * coroutine runs. */
lua_State *vml_walk_to_running_in(vm_global *global);

#endif
