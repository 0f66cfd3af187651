/* What every part of the adapter shares: the recording, and the interpreter that it is of. */
#ifndef VMSCOPE_PYTHON_SESSION_H
#define VMSCOPE_PYTHON_SESSION_H

#include "cpython.h"

/* Written with the world stopped, while no thread is being sampled. */
typedef struct {
    vms_recording *recording; /* The last one, which is kept after it stops for its results. */
    vms_features features;    /* 0 unless it is active. */
    PyInterpreterState *interpreter;
    bool jit_enabled;
    _Atomic bool is_resting;  /* See pauses.h. */
    _Atomic uint32_t wakes;   /* How often the hooks have come back after a rest. */
    _Atomic bool has_regions; /* The program has entered one. */
} session_state;

MODULE_WIDE session_state session;

static inline bool recording(vms_features features) { return (session.features & features) != 0; }

/* The same, but false while a pause keeps the hooks off. */
static inline bool hooked(vms_features features) {
    return recording(features) && !session.is_resting;
}

/* Every hook reads the session, so parallel threads must not keep writing to it. */
static inline void session_enters_region(void) {
    if (!session.has_regions)
        session.has_regions = true;
}

/* Patches and allocator hooks also run in subinterpreters, which may not share the global lock. */
static inline bool in_main_interpreter(const PyThreadState *state) {
    return state && state->interp == session.interpreter;
}

/* True if there is a recording, and the calling thread is in its interpreter. */
static inline bool session_is_here(void) {
    return session.features && in_main_interpreter(current_state());
}

#endif
