/* Stops all other threads, which is as good as holding the global lock. A build that has that lock
 * needs none of this, and every function here then does nothing. */
#ifndef VMSCOPE_PYTHON_WORLD_H
#define VMSCOPE_PYTHON_WORLD_H

#include "cpython.h"

#if FREE_THREADED

/* These nest. In between no Python code may run, and nothing may stop the world by itself, as
 * sys.monitoring and the collector do. Nor may the caller wait for the recorder's threads. */
void world_stop(void);
void world_resume(void);

bool world_is_stopped_by_caller(void);

/* A thread can be stopped wherever it waits for an object's lock. In between these two, it may be
 * using the adapter's data at such a place, so world_stop lets it go on first. They nest. */
void world_hold(void);
void world_release(void);
bool world_is_held_by_caller(void);

/* One thread at a time starts or stops a recording. Python code may run in between. They nest. */
void world_begin_change(void);
void world_end_change(void);

#else

static inline void world_stop(void) {}
static inline void world_resume(void) {}
static inline bool world_is_stopped_by_caller(void) { return true; }
static inline void world_hold(void) {}
static inline void world_release(void) {}
static inline bool world_is_held_by_caller(void) { return false; }
static inline void world_begin_change(void) {}
static inline void world_end_change(void) {}

#endif

#endif
