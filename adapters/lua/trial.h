/* What the adapter finds out about this build of Lua, by running a little code in a private state
 * and comparing what it reads with what the public API says. */
#ifndef VML_TRIAL_H
#define VML_TRIAL_H

#include "facts.h"

/* Fills vml_facts, the first time. */
void vml_trial_run(void);

#endif
