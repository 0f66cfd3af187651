#include "joins.h"

#include "attributes.h"
#include "own_work.h"

enum { FRAMES_SEARCHED = 4, DEEPEST_GATHERING = 8 };

#define JOINER(function, local, is_group)                                                          \
    { function, sizeof(function) - 1, local, is_group }

/* Functions that await a future of their own, which some tasks will complete. The local holds those
 * tasks, or their group. */
static const struct joiner {
    const char *function;
    Py_ssize_t length;
    const char *local;
    bool is_group;
} joiners[] = {
    JOINER("TaskGroup.__aexit__", "self", true), /* anyio's too */
    JOINER("TaskGroup._aexit", "self", true),
    JOINER("_wait", "fs", false),
    JOINER("wait_for", "fut", false),
    JOINER("BaseHTTPMiddleware.__call__.<locals>.call_next", "task_group", true),
};

static bool is_gathering(PyObject *future) {
    return !strcmp(Py_TYPE(future)->tp_name, "_GatheringFuture");
}

/* `awaited` is a future, or a collection of them. */
static void join(py_thread *thread, py_task *waiter, PyObject *awaited, int levels_left) {
    const py_task *task = awaited ? tasks_find(awaited) : NULL;
    if (task)
        vms_task_join(thread->own, waiter->own, task->own);
    if (task || !awaited || !levels_left)
        return;
    if (is_gathering(awaited))
        awaited = attribute_of(awaited, NAME("_children"));
    if (!awaited || !(PyList_CheckExact(awaited) || PyAnySet_CheckExact(awaited)))
        return;
    PyObject *iterator = PyObject_GetIter(awaited);
    for (PyObject *item; iterator && (item = PyIter_Next(iterator)); Py_DECREF(item))
        join(thread, waiter, item, levels_left - 1);
    Py_XDECREF(iterator);
    PyErr_Clear();
}

static const struct joiner *joiner_of(const py_frame *frame) {
    PyObject *name = frame_code(frame)->co_qualname;
    for (const struct joiner *joiner = joiners; joiner < joiners + Py_ARRAY_LENGTH(joiners);
         joiner++)
        if (PyUnicode_GET_LENGTH(name) == joiner->length &&
            !PyUnicode_CompareWithASCIIString(name, joiner->function))
            return joiner;
    return NULL;
}

static PyObject *tasks_in(const py_frame *frame, const struct joiner *joiner) {
    PyObject *names = frame_code(frame)->co_localsplusnames, *local = NULL;
    for (int i = 0; i < PyTuple_GET_SIZE(names) && !local; i++)
        if (!PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(names, i), joiner->local))
            local = frame_variable(frame, i);
    return joiner->is_group ? attribute_of(local, NAME("_tasks")) : local;
}

void joins_report(py_thread *thread, py_task *waiter, PyObject *future, py_frame *const *frames,
                  size_t depth) {
    if (future == Py_None)
        return;
    const struct joiner *joiner = NULL;
    bool is_known = tasks_find(future) || is_gathering(future);
    for (size_t searched = 0; !is_known && !joiner && depth && searched < FRAMES_SEARCHED;
         searched++)
        joiner = joiner_of(frames[--depth]);
    if (!is_known && !joiner)
        return;
    own_work work = own_work_begin();
    join(thread, waiter, joiner ? tasks_in(frames[depth], joiner) : future, DEEPEST_GATHERING);
    own_work_end(work);
}
