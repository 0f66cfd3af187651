/* Samples without a call hook. A signal from the thread's CPU clock arms the hook, which reads the
 * stack. The service thread arms it for a thread that is blocked, so that the blocking call takes a
 * sample as it returns and no signal cuts it short. */
#ifndef VML_SAMPLER_H
#define VML_SAMPLER_H

#include "state.h"

/* Also in a forked child. */
void vml_sampler_start(vml_state *state);

void vml_sampler_tick(vml_state *state, vms_duration elapsed);

/* For the hook: takes the samples that are waiting. */
void vml_sampler_take(vml_state *state, lua_State *L, const lua_Debug *event);

#endif
