#include "thread_starts.h"

#include "attributes.h"
#include "births.h"
#include "own_work.h"
#include "patch.h"

static builtin start_new_thread, start_joinable_thread;

/* Reads the attribute behind threading.Thread's `name`, because the property would run Python. */
static const char *name_of(PyObject *thread, char buffer[TEXT_SIZE]) {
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

thread_origin thread_starts_origin(const PyThreadState *state, char buffer[TEXT_SIZE]) {
    thread_origin origin;
    if (births_claim(state, &origin))
        return origin;
    const char *name = name_of(running_thread_object(state), buffer);
    if (!name && state->native_thread_id == (unsigned long)getpid())
        name = "MainThread";
    return (thread_origin){.name = name};
}

/* NULL if the calling thread is not being recorded. */
static birth *expect_thread(PyObject *arguments) {
    SCRATCH char buffer[TEXT_SIZE];
    py_thread *parent = threads_current(current_state());
    if (!parent)
        return NULL;
    PyObject *function = PyTuple_GET_SIZE(arguments) ? PyTuple_GET_ITEM(arguments, 0) : Py_None;
    own_work work = own_work_begin();
    const char *name =
        name_of(PyMethod_Check(function) ? PyMethod_GET_SELF(function) : NULL, buffer);
    birth *expected = births_expect(name, vms_thread_id(parent->own));
    own_work_end(work);
    return expected;
}

static PyObject *on_start_new_thread(PyObject *module, PyObject *arguments) {
    birth *expected = expect_thread(arguments);
    PyObject *result = start_new_thread.plain(module, arguments);
    births_conclude(expected, result != NULL);
    return result;
}

static PyObject *on_start_joinable_thread(PyObject *module, PyObject *arguments,
                                          PyObject *keywords) {
    birth *expected = expect_thread(arguments);
    PyObject *result = start_joinable_thread.keywords(module, arguments, keywords);
    births_conclude(expected, result != NULL);
    return result;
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
    births_install();
    patch_apply(patches, Py_ARRAY_LENGTH(patches));
}
