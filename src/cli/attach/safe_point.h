/* Which thread of a process may be borrowed to start another, and when. pthread_create takes
 * malloc's locks and the dynamic linker's, so the thread must be where it cannot hold one. */
#ifndef VMSCOPE_CLI_ATTACH_SAFE_POINT_H
#define VMSCOPE_CLI_ATTACH_SAFE_POINT_H

#include "inspect/target.h"
#include "processor/attach.h"

/* The thread that a stop would disturb least, or 0 if none can be stopped now. `round` takes it
 * through equally good ones, and in time to worse ones. */
int safe_point_choose(int pid, unsigned round);

/* A new array of target_module *: those whose code may hold such a lock. */
GPtrArray *safe_point_locking_modules(target *process);

/* For a thread that ptrace has stopped. */
bool safe_point_is_at(const target *process, const GPtrArray *locking_modules, int thread,
                      const thread_moment *moment);

#endif
