/* Ids for what is called and written in C. Everything here needs the global lock. */
#ifndef VMSCOPE_PYTHON_NATIVES_H
#define VMSCOPE_PYTHON_NATIVES_H

#include "cpython.h"

/* By method definition and its name, which tells apart definitions made at run time. A value is an
 * id with NATIVE_KNOWN set, so that an id of 0 can be remembered too. */
MODULE_WIDE vms_map natives_cache;
#define NATIVE_KNOWN (UINT64_C(1) << 32)

vms_fn natives_add(PyObject *callable, const PyMethodDef *method);
vms_fn natives_of_other(PyObject *callable);

/* The id of `callable`, or 0 if a call of it is not a frame of its own: when it is written in
 * Python, or belongs to this module. */
static inline vms_fn natives_of(PyObject *callable) {
    const PyMethodDef *method;
    if (Py_IS_TYPE(callable, &PyCFunction_Type))
        method = ((PyCFunctionObject *)callable)->m_ml;
    else if (Py_IS_TYPE(callable, &PyMethodDescr_Type))
        method = ((PyMethodDescrObject *)callable)->d_method;
    else
        return natives_of_other(callable);
    uint64_t known = vms_map_get(&natives_cache, (uintptr_t)method, (uintptr_t)method->ml_name);
    return VMS_LIKELY(known) ? (vms_fn)known : natives_add(callable, method);
}

#endif
