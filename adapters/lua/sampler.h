/* Samples: which states an OS thread is running, their stacks, and the names of their frames. */
#ifndef VML_SAMPLER_H
#define VML_SAMPLER_H

#include "runners.h"

/* See vms_host.walk_stack and name_stack. Both need a visit of the roster. Through the public API,
 * a walk only arms the hook. */
bool vml_sampler_walk(vml_runner *runner, vms_walk *walk);
bool vml_sampler_name(vms_naming *naming);

/* For the hook: gives the stack of a sample that was deferred. */
void vml_sampler_submit(vml_state *state, lua_State *L, const lua_Debug *event);

/* For each tick: true if the state is running, but not on the machine stack of its runner. */
bool vml_sampler_has_lost(const vml_state *state);

/* For the OS thread that runs a state of which vml_sampler_has_lost was true. Notes whether that is
 * because the host switches stacks. */
void vml_sampler_note_stack(vml_state *state);

#endif
