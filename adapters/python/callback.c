#include "callback.h"

typedef struct {
    PyObject_HEAD
    vectorcallfunc call;
} callback;

static PyTypeObject callback_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "vmscope.callback",
    .tp_basicsize = sizeof(callback),
    .tp_flags = Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_vectorcall_offset = offsetof(callback, call),
    .tp_call = PyVectorcall_Call,
};

PyObject *callback_new(vectorcallfunc call) {
    callback *object = PyType_Ready(&callback_type) ? NULL : PyObject_New(callback, &callback_type);
    if (object)
        object->call = call;
    return (PyObject *)object;
}
