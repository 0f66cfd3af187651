/* The call hooks' way to ids for what is written in C. Everything here needs the global lock. */
#ifndef VMSCOPE_PYTHON_NATIVES_H
#define VMSCOPE_PYTHON_NATIVES_H

#include "callees.h"

MODULE_WIDE callee_names natives_names;

vms_fn natives_of_any(PyObject *callable, PyObject *first_argument);

/* The id of `callable`, or 0 if a call of it is not a frame of its own: when it is written in
 * Python, or belongs to this module. `first_argument` may be NULL. */
static inline vms_fn natives_of(PyObject *callable, PyObject *first_argument) {
    const PyMethodDef *method;
    if (Py_IS_TYPE(callable, &PyCFunction_Type))
        method = ((PyCFunctionObject *)callable)->m_ml;
    else if (Py_IS_TYPE(callable, &PyMethodDescr_Type))
        method = ((PyMethodDescrObject *)callable)->d_method;
    else
        return natives_of_any(callable, first_argument);
    uint64_t known =
        shared_map_get(&natives_names.ids, (uintptr_t)method, (uintptr_t)method->ml_name);
    return VMS_LIKELY(known) ? (vms_fn)known : natives_of_any(callable, NULL);
}

#endif
