#include "callback.h"

typedef struct {
    PyObject_HEAD
    vectorcallfunc call;
    PyObject *data;
} callback;

static void dealloc(PyObject *self) {
    Py_XDECREF(((callback *)self)->data);
    PyObject_Free(self);
}

static PyTypeObject callback_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "vmscope.callback",
    .tp_basicsize = sizeof(callback),
    .tp_flags = Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_vectorcall_offset = offsetof(callback, call),
    .tp_call = PyVectorcall_Call,
    .tp_dealloc = dealloc,
};

PyObject *callback_with_data(vectorcallfunc call, PyObject *data) {
    callback *object = PyType_Ready(&callback_type) ? NULL : PyObject_New(callback, &callback_type);
    if (object) {
        object->call = call;
        object->data = Py_XNewRef(data);
    }
    return (PyObject *)object;
}

PyObject *callback_new(vectorcallfunc call) { return callback_with_data(call, NULL); }

PyObject *callback_data(PyObject *object, vectorcallfunc call) {
    const callback *self = (const callback *)object;
    return Py_IS_TYPE(object, &callback_type) && self->call == call ? self->data : NULL;
}
