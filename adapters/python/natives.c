#include "natives.h"

#include "classes.h"
#include "setprofile.h"

callee_names natives_names;

/* A slot's wrapper that is bound to an object, such as `math.floor.__call__`. */
typedef struct {
    PyObject_HEAD
    PyWrapperDescrObject *descriptor;
    PyObject *self;
} method_wrapper;

static bool wraps_call(const PyWrapperDescrObject *descriptor) {
    return descriptor->d_base->offset == offsetof(PyTypeObject, tp_call);
}

/* What `callable` only passes its call on to, or NULL. */
static PyObject *unwrap(PyObject *callable, PyObject **first_argument) {
    PyObject *argument = *first_argument;
    *first_argument = NULL;
    if (Py_IS_TYPE(callable, &PyMethod_Type)) {
        *first_argument = PyMethod_GET_SELF(callable);
        return PyMethod_GET_FUNCTION(callable);
    }
    if (Py_IS_TYPE(callable, &PyWrapperDescr_Type))
        return wraps_call((PyWrapperDescrObject *)callable) ? argument : NULL;
    const method_wrapper *wrapper = (const method_wrapper *)callable;
    bool is_wrapper = !PyType_HasFeature(Py_TYPE(callable), Py_TPFLAGS_HEAPTYPE) &&
                      !strcmp(Py_TYPE(callable)->tp_name, "method-wrapper");
    return is_wrapper && wraps_call(wrapper->descriptor) ? wrapper->self : NULL;
}

static callee_kind kind_of(PyTypeObject *type) {
    uint64_t known = shared_map_get(&classes_facts, (uintptr_t)type, CLASS_CALLEE_KIND);
    if (!known) {
        known = callee_kind_of(type, read_directly) | CALLEE_KNOWN;
        shared_map_put(&classes_facts, (uintptr_t)type, CLASS_CALLEE_KIND, known);
    }
    return (callee_kind)(uint32_t)known;
}

vms_fn natives_of_any(PyObject *callable, PyObject *first_argument) {
    for (; callable && !PyFunction_Check(callable); callable = unwrap(callable, &first_argument)) {
        callee called;
        callee_kind kind = kind_of(Py_TYPE(callable));
        if (kind == CALLEE_NONE)
            continue;
        if (!callee_identify(&called, callable, kind, read_directly))
            return 0;
        if (!PYTHON_FROM(12) && called.self_type)
            setprofile_watch_class(called.self_type);
        return callee_fn(&natives_names, &called, read_directly);
    }
    return 0;
}
