/* Copies a running thread's frames, without the global lock and without stopping it.
 *
 * So a sample can land anywhere: in a C call that holds the lock, in a blocked thread, and between
 * the points where the interpreter would yield. The price is that the copy can be torn, and nothing
 * in it can be trusted until it has been checked. For the service thread only. */
#ifndef VMSCOPE_PYTHON_SNAPSHOT_H
#define VMSCOPE_PYTHON_SNAPSHOT_H

#include "cpython.h"

typedef struct {
    const PyCodeObject *code;
    ptrdiff_t position;
} snapshot_frame;

typedef struct {
    PyThreadState state;
    snapshot_frame *frames; /* Innermost first. */
    size_t depth;
    size_t capacity;
    bool is_rooted; /* False if the outermost frame is a generator's, which has just yielded. */
} snapshot;

/* Copies the thread's state and its `limit` innermost frames. False if they do not make a stack. */
bool snapshot_take(snapshot *into, const PyThreadState *state, size_t limit);

#endif
