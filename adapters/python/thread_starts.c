#include "thread_starts.h"

#include "attributes.h"
#include "patch.h"
#include "session.h"
#include "text.h"
#include "threads.h"

static builtin start_new_thread, start_joinable_thread;

/* Set during the scan that follows the start of a thread. */
static struct {
    uint64_t state_id;
    PyObject *function;
    uint32_t parent;
} starting;

/* Reads the attribute behind threading.Thread's `name`, because the property would run Python. */
static const char *name_of(PyObject *thread) {
    static char buffer[TEXT_SIZE];
    PyObject *name = attribute_of(thread, NAME("_name"));
    return name && PyUnicode_Check(name) && text_read(buffer, name, read_directly) ? buffer : NULL;
}

static PyObject *running_thread_object(const PyThreadState *state) {
    PyObject *module = PyDict_GetItemString(PyImport_GetModuleDict(), "threading");
    if (!module || !PyModule_Check(module))
        return NULL;
    PyObject *active = PyDict_GetItemString(PyModule_GetDict(module), "_active");
    PyObject *id = PyLong_FromUnsignedLong(state->thread_id);
    PyObject *thread = active && id && PyDict_Check(active) ? PyDict_GetItem(active, id) : NULL;
    Py_XDECREF(id);
    return thread;
}

thread_origin thread_starts_origin(const PyThreadState *state) {
    if (starting.function && state->id == starting.state_id) {
        PyObject *function = starting.function;
        PyObject *thread = PyMethod_Check(function) ? PyMethod_GET_SELF(function) : NULL;
        return (thread_origin){name_of(thread), starting.parent, true};
    }
    const char *name = name_of(running_thread_object(state));
    if (!name && state->native_thread_id == (unsigned long)getpid())
        name = "MainThread";
    return (thread_origin){.name = name};
}

/* The new thread cannot run until this one lets go of the global lock, so it misses nothing. */
static PyObject *after_start(PyObject *result, PyObject *arguments) {
    py_thread *parent = result ? threads_current(current_state()) : NULL;
    if (!parent)
        return result;
    starting.state_id = PyInterpreterState_ThreadHead(session.interpreter)->id;
    starting.function = PyTuple_GET_SIZE(arguments) ? PyTuple_GET_ITEM(arguments, 0) : Py_None;
    starting.parent = vms_thread_id(parent->own);
    threads_scan();
    starting.function = NULL;
    return result;
}

static PyObject *on_start_new_thread(PyObject *module, PyObject *arguments) {
    return after_start(start_new_thread.plain(module, arguments), arguments);
}

static PyObject *on_start_joinable_thread(PyObject *module, PyObject *arguments,
                                          PyObject *keywords) {
    return after_start(start_joinable_thread.keywords(module, arguments, keywords), arguments);
}

void thread_starts_install(void) {
    static const patch patches[] = {
        {"_thread",
         NULL,
         "start_new_thread",
         METH_VARARGS,
         {on_start_new_thread},
         &start_new_thread},
        {"_thread", NULL, "start_new", METH_VARARGS, {on_start_new_thread}, &start_new_thread},
        {"_thread",
         NULL,
         "start_joinable_thread",
         METH_TUPLE_KEYWORDS,
         {.keywords = on_start_joinable_thread},
         &start_joinable_thread},
    };
    patch_apply(patches, Py_ARRAY_LENGTH(patches));
}
