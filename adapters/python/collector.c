#include "collector.h"

#include "callback.h"
#include "memory.h"
#include "own_work.h"
#include "patch.h"
#include "session.h"
#include "stack.h"

enum { OLDEST_GENERATION = 2 };

static PyObject *callbacks, *callback;

/* Python runs one collection at a time. */
static vms_gc collection;
static bool collecting;

static uint64_t figure(PyObject *details, const char *name) {
    own_work work = own_work_begin();
    PyObject *value = PyDict_GetItemString(details, name);
    long number = value ? PyLong_AsLong(value) : -1;
    own_work_end(work);
    return number < 0 ? VMS_UNKNOWN : (uint64_t)number;
}

static void begin(py_thread *thread, PyObject *details) {
    uint64_t generation = figure(details, "generation");
    stack_locate(thread);
    if (thread->calibrating)
        threads_leave_calibration(thread);
    collection.size = sizeof collection;
    vms_gc_begin(thread->own, &collection, generation == OLDEST_GENERATION ? VMS_GC_FULL : 0);
    collection.generation = generation;
    memory_death = VMS_FREED_BY_COLLECTOR;
    collecting = true;
}

static void end(py_thread *thread, PyObject *details) {
    memory_settle();
    collection.cleared_objects = figure(details, "collected");
    vms_gc_end(thread->own, &collection);
    memory_death = VMS_FREED_DIRECTLY;
    collecting = false;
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
    else if (collecting)
        end(thread, arguments[1]);
    Py_RETURN_NONE;
}

bool collector_install(void) {
    if (!recording(VMS_RECORD_GC | VMS_RECORD_LIVE | VMS_RECORD_TRACE))
        return true;
    callbacks = import_from("gc", "callbacks");
    callback = callbacks ? callback_new(on_collection) : NULL;
    return callback && !PyList_Append(callbacks, callback);
}

static bool remove_callback(void) {
    for (Py_ssize_t i = 0; PyList_Check(callbacks) && i < PyList_GET_SIZE(callbacks); i++)
        if (PyList_GET_ITEM(callbacks, i) == callback)
            return !PyList_SetSlice(callbacks, i, i + 1, NULL);
    return false;
}

void collector_uninstall(void) {
    if (callback && !remove_callback())
        vms_note(session.recording, VMS_RECORD_GC,
                 "The program cleared gc.callbacks, so later collections are missing.");
    Py_CLEAR(callback);
    Py_CLEAR(callbacks);
    memory_death = VMS_FREED_DIRECTLY;
    collecting = false;
}
