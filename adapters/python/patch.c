#include "patch.h"

PyObject *import_from(const char *module, const char *name) {
    PyObject *imported = PyImport_ImportModule(module);
    PyObject *attribute = imported ? PyObject_GetAttrString(imported, name) : NULL;
    Py_XDECREF(imported);
    return attribute;
}

/* The tables are searched, and not the attributes, which the program may have replaced. */
static PyMethodDef *methods_of(const patch *wanted) {
    PyObject *owner = wanted->type ? import_from(wanted->module, wanted->type)
                                   : PyImport_ImportModule(wanted->module);
    PyMethodDef *methods = NULL;
    if (owner && PyType_Check(owner))
        methods = ((PyTypeObject *)owner)->tp_methods;
    else if (owner && PyModule_Check(owner) && PyModule_GetDef(owner))
        methods = PyModule_GetDef(owner)->m_methods;
    Py_XDECREF(owner);
    PyErr_Clear();
    return methods;
}

void patch_apply_to(PyMethodDef *methods, const patch *wanted) {
    for (PyMethodDef *method = methods; method && method->ml_name; method++) {
        if (strcmp(method->ml_name, wanted->name) != 0 || method->ml_flags != wanted->convention)
            continue;
        /* Aliases share an original. Anything else here is this patch, or someone's on top of it.
         */
        if (wanted->original->plain && wanted->original->plain != method->ml_meth)
            return;
        wanted->original->plain = method->ml_meth;
        method->ml_meth = wanted->replacement.plain;
    }
}

void patch_apply(const patch *patches, size_t count) {
    for (size_t i = 0; i < count; i++)
        patch_apply_to(methods_of(&patches[i]), &patches[i]);
}
