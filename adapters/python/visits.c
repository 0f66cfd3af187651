#include "visits.h"

static uint64_t state_ids[VISITORS]; /* Written without the global lock (relaxed). */

/* Py_IsInitialized turns false as soon as Python begins to shut down. */
PyThreadState *visits_prepare(visitor_kind kind) {
    PyThreadState *state = Py_IsInitialized() ? PyThreadState_New(PyInterpreterState_Main()) : NULL;
    if (state)
        __atomic_store_n(&state_ids[kind], state->id, __ATOMIC_RELAXED);
    return state;
}

void visits_leave(PyThreadState *state) {
    PyErr_Clear();
    PyThreadState_Clear(state);
    PyThreadState_DeleteCurrent();
}

bool visits_own(const PyThreadState *state) {
    for (visitor_kind kind = 0; kind < VISITORS; kind++)
        if (state->id == __atomic_load_n(&state_ids[kind], __ATOMIC_RELAXED))
            return true;
    return false;
}
