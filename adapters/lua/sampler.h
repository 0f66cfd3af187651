/* The adapter's part in the recorder's sampler. Where the structs are read, a sample touches
 * nothing of the state. Through the public API, it arms the hook, and the hook gives the stack. */
#ifndef VML_SAMPLER_H
#define VML_SAMPLER_H

#include "state.h"

/* See vms_host.walk_stack. */
bool vml_sampler_walk(vml_state *state, vms_walk *walk);

/* For the hook, when vml_sampler.is_deferred is set. */
void vml_sampler_submit(vml_state *state, lua_State *L, const lua_Debug *event);

#endif
