/* The interpreter's call hooks: sys.monitoring from 3.12, and the profile function in 3.11. */
#ifndef VMSCOPE_PYTHON_HOOKS_H
#define VMSCOPE_PYTHON_HOOKS_H

#include "threads.h"

/* Does nothing unless the recording needs the hooks. False with an exception set. */
bool hooks_install(void);
void hooks_uninstall(void);

/* Called for every thread in each scan. */
void hooks_attach(py_thread *thread, bool is_new);

/* Checks at each tick that the hooks are still in place. `state` is the sampler's copy. */
void hooks_watch(const PyThreadState *state);

/* True if a debugger, a coverage tool or another profiler is watching the calling thread. */
bool hooks_are_shared(const PyThreadState *state);

#endif
