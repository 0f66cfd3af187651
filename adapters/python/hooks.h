/* The interpreter's call hooks: sys.monitoring from 3.12, and the profile function in 3.11. */
#ifndef VMSCOPE_PYTHON_HOOKS_H
#define VMSCOPE_PYTHON_HOOKS_H

#include "threads.h"

/* Does nothing unless the recording needs the hooks. False with an exception set. */
bool hooks_install(void);
void hooks_uninstall(void);

/* Takes the hooks off if the session is resting, and otherwise puts them back. */
void hooks_follow_rest(void);

/* For frames that were on no thread's stack when the hooks went in, such as those of a greenlet. */
void hooks_reach_frames(const py_frame *innermost);

/* Called for every thread in each scan. */
void hooks_attach(py_thread *thread, bool is_new);

/* True if the program has displaced the thread's hooks. `state` may be a copy. Safe in signal
 * handlers. */
bool hooks_are_missing(const PyThreadState *state);

#if PYTHON_FROM(12)
/* True if a debugger, a coverage tool or another profiler is watching the calling thread. */
bool hooks_are_shared(const PyThreadState *state);
#endif

#endif
