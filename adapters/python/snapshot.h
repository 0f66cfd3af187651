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
    bool is_gap; /* Stands for any frames that are missing here. It has no code. */
} snapshot_frame;

typedef struct {
    PyThreadState state;
    snapshot_frame *frames; /* Innermost first. */
    size_t depth;
    size_t capacity;
    bool has_gap; /* A generator yielded before the link to its caller was read. */
} snapshot;

/* Starts on a new sample of the thread. False if its state is gone. */
bool snapshot_begin(snapshot *into, const PyThreadState *state);

/* Copies the thread's state and its `limit` innermost frames. False if they do not make a stack.
 *
 * Copies of short calls fail most often, so taking whatever the next attempt finds would give their
 * samples to their callers. With `in_same_place`, a later attempt fails unless the thread is back
 * in the frame where the first one found it. */
bool snapshot_take(snapshot *into, const PyThreadState *state, size_t limit, bool in_same_place);

#endif
