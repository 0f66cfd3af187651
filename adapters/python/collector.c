#include "collector.h"

#include "callback.h"
#include "newest.h"
#include "own_work.h"
#include "patch.h"
#include "session.h"
#include "stack.h"

enum { OLDEST_GENERATION = 2 };

static PyObject *callbacks, *callback;

static bool is_running; /* Read by the sampler (relaxed). */

bool collector_is_running(void) { return __atomic_load_n(&is_running, __ATOMIC_RELAXED); }

static uint64_t figure(PyObject *details, const char *name) {
    own_work work = own_work_begin();
    PyObject *value = PyDict_GetItemString(details, name);
    long number = value ? PyLong_AsLong(value) : -1;
    own_work_end(work);
    return number < 0 ? VMS_UNKNOWN : (uint64_t)number;
}

static void begin(py_thread *thread, PyObject *details) {
    /* Without the global lock there are no generations, whatever number Python gives. */
    uint64_t generation = FREE_THREADED ? OLDEST_GENERATION : figure(details, "generation");
    stack_locate(thread);
    if (thread->calibrating)
        threads_leave_calibration(thread);
    thread->collection.size = sizeof thread->collection;
    vms_gc_begin(thread->own, &thread->collection,
                 generation == OLDEST_GENERATION ? VMS_GC_FULL : 0);
    thread->collection.generation = generation;
    thread->collecting = true;
    __atomic_store_n(&is_running, true, __ATOMIC_RELAXED);
}

static void end(py_thread *thread, PyObject *details) {
    newest_report();
    thread->collection.cleared_objects = figure(details, "collected");
    vms_gc_end(thread->own, &thread->collection);
    thread->collecting = false;
    __atomic_store_n(&is_running, false, __ATOMIC_RELAXED);
}

static PyObject *on_collection(PyObject *self, PyObject *const *arguments, size_t count,
                               PyObject *keywords) {
    (void)self, (void)keywords;
    py_thread *thread = threads_current(current_state());
    if (!thread || PyVectorcall_NARGS(count) != 2 || !PyUnicode_Check(arguments[0]) ||
        !PyDict_Check(arguments[1]))
        Py_RETURN_NONE;
    if (!PyUnicode_CompareWithASCIIString(arguments[0], "start"))
        begin(thread, arguments[1]);
    else if (thread->collecting)
        end(thread, arguments[1]);
    Py_RETURN_NONE;
}

bool collector_install(void) {
    if (!recording(VMS_RECORD_GC | VMS_RECORD_LIVE | VMS_RECORD_TRACE))
        return true;
    callbacks = import_from("gc", "callbacks");
    callback = callbacks ? callback_new(on_collection) : NULL;
    /* The collector reads its list without a lock. */
    world_stop();
    bool is_added = callback && !PyList_Append(callbacks, callback);
    world_resume();
    return is_added;
}

static bool remove_callback(void) {
    for (Py_ssize_t i = 0; PyList_Check(callbacks) && i < PyList_GET_SIZE(callbacks); i++)
        if (PyList_GET_ITEM(callbacks, i) == callback)
            return !PyList_SetSlice(callbacks, i, i + 1, NULL);
    return false;
}

void collector_uninstall(void) {
    world_stop();
    bool was_removed = callback && !remove_callback();
    world_resume();
    if (was_removed)
        vms_note(session.recording, VMS_RECORD_GC,
                 "The program cleared gc.callbacks, so later collections are missing.");
    Py_CLEAR(callback);
    Py_CLEAR(callbacks);
    __atomic_store_n(&is_running, false, __ATOMIC_RELAXED);
}
