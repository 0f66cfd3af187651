#include "greenlet_tracer.h"

#include "attributes.h"
#include "callback.h"
#include "newest.h"
#include "patch.h"
#include "session.h"

static builtin settrace, gettrace;
static switch_listener *on_switch;

/* The arguments are the event's name, and the pair of origin and target. */
static PyObject *trace(PyObject *self, PyObject *const *arguments, size_t count,
                       PyObject *keywords) {
    if (session_is_here() && PyVectorcall_NARGS(count) == 2 && PyTuple_Check(arguments[1]) &&
        PyTuple_GET_SIZE(arguments[1]) == 2) {
        newest_report_except(arguments[1]);
        on_switch(PyTuple_GET_ITEM(arguments[1], 0), PyTuple_GET_ITEM(arguments[1], 1));
    }
    PyObject *programs = callback_data(self, trace);
    return programs == Py_None ? Py_NewRef(Py_None)
                               : PyObject_Vectorcall(programs, arguments, count, keywords);
}

/* Takes over the reference to `tracer`. */
static PyObject *unwrap(PyObject *tracer) {
    PyObject *programs = tracer ? callback_data(tracer, trace) : NULL;
    if (programs)
        Py_SETREF(tracer, Py_NewRef(programs));
    return tracer;
}

static PyObject *set_beneath_ours(PyObject *programs) {
    PyObject *arguments = Py_BuildValue("(N)", callback_with_data(trace, programs));
    PyObject *previous = arguments ? settrace.plain(NULL, arguments) : NULL;
    Py_XDECREF(arguments);
    return unwrap(previous);
}

static PyObject *on_settrace(PyObject *module, PyObject *arguments) {
    return PyTuple_GET_SIZE(arguments) == 1 && session_is_here()
               ? set_beneath_ours(PyTuple_GET_ITEM(arguments, 0))
               : unwrap(settrace.plain(module, arguments));
}

static PyObject *on_gettrace(PyObject *module, PyObject *unused) {
    return unwrap(gettrace.plain(module, unused));
}

void greenlet_tracer_attach(void) {
    PyObject *current = gettrace.plain(NULL, NULL);
    if (current && !callback_data(current, trace))
        Py_XDECREF(set_beneath_ours(current));
    Py_XDECREF(current);
    PyErr_Clear();
}

bool greenlet_tracer_hook(PyObject *globals, switch_listener *listener) {
    PyObject *set = item_of(globals, NAME("settrace")), *get = item_of(globals, NAME("gettrace"));
    if (!set || !get || !PyCFunction_Check(set) || !PyCFunction_Check(get))
        return false;
    on_switch = listener;
    patch_apply_to(((PyCFunctionObject *)get)->m_ml,
                   &(patch){NULL, NULL, "gettrace", METH_NOARGS, {on_gettrace}, &gettrace});
    if (gettrace.plain)
        patch_apply_to(((PyCFunctionObject *)set)->m_ml,
                       &(patch){NULL, NULL, "settrace", METH_VARARGS, {on_settrace}, &settrace});
    return settrace.plain != NULL;
}
