#include "world.h"

#if FREE_THREADED

#include <pthread.h>
#include <sched.h>

PyAPI_FUNC(void) _PyEval_StopTheWorld(PyInterpreterState *interpreter);
PyAPI_FUNC(void) _PyEval_StartTheWorld(PyInterpreterState *interpreter);

static unsigned holds; /* How many holds all threads have together. Stopping the world orders the
                          accesses (relaxed). */
static PyMutex change_lock;
static __thread unsigned own_holds, own_stops, own_changes;

void world_hold(void) {
    own_holds++;
    __atomic_fetch_add(&holds, 1, __ATOMIC_RELAXED);
}

void world_release(void) {
    own_holds--;
    __atomic_fetch_sub(&holds, 1, __ATOMIC_RELAXED);
}

bool world_is_held_by_caller(void) { return own_holds > 0; }

void world_stop(void) {
    if (own_stops++)
        return;
    PyInterpreterState *interpreter = PyInterpreterState_Main();
    _PyEval_StopTheWorld(interpreter);
    while (__atomic_load_n(&holds, __ATOMIC_RELAXED) != own_holds && !Py_IsFinalizing()) {
        _PyEval_StartTheWorld(interpreter);
        /* This lets go of any object's lock that the other thread is waiting for. */
        PyThreadState *state = PyEval_SaveThread();
        sched_yield();
        PyEval_RestoreThread(state);
        _PyEval_StopTheWorld(interpreter);
    }
}

void world_resume(void) {
    if (!--own_stops)
        _PyEval_StartTheWorld(PyInterpreterState_Main());
}

bool world_is_stopped_by_caller(void) { return own_stops > 0; }

static void forget_other_threads(void) {
    holds = own_holds;
    if (!own_changes)
        change_lock = (PyMutex){0};
}

static void follow_forks(void) { pthread_atfork(NULL, NULL, forget_other_threads); }

void world_begin_change(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, follow_forks);
    if (!own_changes)
        PyMutex_Lock(&change_lock);
    own_changes++;
}

void world_end_change(void) {
    if (!--own_changes)
        PyMutex_Unlock(&change_lock);
}

#endif
