#include "observed_method.h"

#include "own_work.h"
#include "session.h"

typedef struct {
    PyObject_HEAD
    vectorcallfunc call;
    PyObject *function;
    const observer *watching;
    PyObject *weak_references;
} observed_method;

static PyObject *function_of(PyObject *self) { return ((observed_method *)self)->function; }

static void tell(void (*listener)(py_thread *, observed_call *), observed_call *call) {
    py_thread *thread = listener && session_is_here() ? threads_current(current_state()) : NULL;
    if (!thread)
        return;
    own_work work = own_work_begin();
    listener(thread, call);
    own_work_end(work);
}

static PyObject *on_call(PyObject *self, PyObject *const *arguments, size_t count,
                         PyObject *keywords) {
    const observer *watching = ((observed_method *)self)->watching;
    Py_ssize_t positional = PyVectorcall_NARGS(count);
    observed_call call = {.self = positional > 0 ? arguments[0] : NULL,
                          .argument = positional > 1 ? arguments[1] : NULL};
    tell(watching->before, &call);
    call.result = PyObject_Vectorcall(function_of(self), arguments, count, keywords);
    tell(watching->after, &call);
    return call.result;
}

static PyObject *bind(PyObject *self, PyObject *instance, PyObject *type) {
    (void)type;
    return instance && instance != Py_None ? PyMethod_New(self, instance) : Py_NewRef(self);
}

/* Pickling and copying treat a function as a global name. */
static PyObject *reduce(PyObject *self, PyObject *protocol) {
    (void)protocol;
    return PyObject_GetAttrString(function_of(self), "__qualname__");
}

static PyObject *get_attribute(PyObject *self, PyObject *name) {
    static const char *const own[] = {"__call__", "__get__", "__reduce_ex__"};
    for (size_t i = 0; i < Py_ARRAY_LENGTH(own); i++)
        if (!PyUnicode_CompareWithASCIIString(name, own[i]))
            return PyObject_GenericGetAttr(self, name);
    return PyObject_GetAttr(function_of(self), name);
}

static int set_attribute(PyObject *self, PyObject *name, PyObject *value) {
    return PyObject_SetAttr(function_of(self), name, value);
}

static PyObject *represent(PyObject *self) { return PyObject_Repr(function_of(self)); }

static int traverse(PyObject *self, visitproc visit, void *argument) {
    return visit(function_of(self), argument);
}

static void dealloc(PyObject *self) {
    PyObject_GC_UnTrack(self);
    PyObject_ClearWeakRefs(self);
    Py_DECREF(function_of(self));
    PyObject_GC_Del(self);
}

static PyMethodDef methods[] = {{"__reduce_ex__", reduce, METH_O, NULL}, {0}};

static PyTypeObject observed_method_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "vmscope.observed_method",
    .tp_basicsize = sizeof(observed_method),
    .tp_flags = Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR |
                Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_vectorcall_offset = offsetof(observed_method, call),
    .tp_weaklistoffset = offsetof(observed_method, weak_references),
    .tp_call = PyVectorcall_Call,
    .tp_descr_get = bind,
    .tp_getattro = get_attribute,
    .tp_setattro = set_attribute,
    .tp_repr = represent,
    .tp_traverse = traverse,
    .tp_dealloc = dealloc,
    .tp_methods = methods,
};

void observed_method_install(PyObject *type, const char *name, const observer *watching) {
    PyObject *dict = type && PyType_Check(type) ? ((PyTypeObject *)type)->tp_dict : NULL;
    PyObject *function = dict ? PyDict_GetItemString(dict, name) : NULL;
    if (!function || !PyFunction_Check(function))
        return;
    PyObject *key = PyUnicode_InternFromString(name);
    observed_method *method = key && !PyType_Ready(&observed_method_type)
                                  ? PyObject_GC_New(observed_method, &observed_method_type)
                                  : NULL;
    if (method) {
        method->call = on_call;
        method->function = Py_NewRef(function);
        method->watching = watching;
        method->weak_references = NULL;
        PyObject_GC_Track(method);
        /* This passes over any __setattr__ of a metaclass. */
        PyType_Type.tp_setattro(type, key, (PyObject *)method);
    }
    Py_XDECREF(method);
    Py_XDECREF(key);
    PyErr_Clear();
}
