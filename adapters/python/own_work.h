/* Brackets the adapter's own use of Python objects in the middle of the program.
 *
 * In between, allocations are not recorded and a pending exception is set aside. No collection can
 * start either: its finalisers could let other threads run. Without the global lock they run
 * anyway, and are kept from stopping the recording. */
#ifndef VMSCOPE_PYTHON_OWN_WORK_H
#define VMSCOPE_PYTHON_OWN_WORK_H

#include "thread_table.h"
#include "world.h"

typedef struct {
    py_thread *thread;
    bool was_muted;
    bool collector_was_enabled;
    int saved_errno;
    PyObject *type, *value, *traceback;
} own_work;

static inline own_work own_work_begin(void) {
    own_work work = {.thread = threads_find(current_state()), .saved_errno = errno};
    world_hold();
    /* All threads share that switch. From 3.12 a collection starts only between instructions. */
    work.collector_was_enabled = !FREE_THREADED && PyGC_Disable();
    if (work.thread) {
        work.was_muted = work.thread->muted;
        work.thread->muted = true;
    }
    PyErr_Fetch(&work.type, &work.value, &work.traceback);
    return work;
}

static inline void own_work_end(own_work work) {
    PyErr_Restore(work.type, work.value, work.traceback);
    if (work.thread)
        work.thread->muted = work.was_muted;
    if (work.collector_was_enabled)
        PyGC_Enable();
    world_release();
    errno = work.saved_errno;
}

#endif
