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
        __atomic_store_n(&method->ml_meth, wanted->replacement.plain, __ATOMIC_RELEASE);
    }
}

void patch_apply(const patch *patches, size_t count) {
    for (size_t i = 0; i < count; i++)
        patch_apply_to(methods_of(&patches[i]), &patches[i]);
}

static void replace_inherited(PyTypeObject *type, size_t offset, const void *original,
                              void *replacement) {
    void **slot = (void **)((char *)type + offset);
    if (*slot == original)
        __atomic_store_n(slot, replacement, __ATOMIC_RELEASE);
    PyObject *subclasses =
        PyObject_CallMethod((PyObject *)&PyType_Type, "__subclasses__", "O", type);
    for (Py_ssize_t i = 0; subclasses && i < PyList_GET_SIZE(subclasses); i++)
        replace_inherited((PyTypeObject *)PyList_GET_ITEM(subclasses, i), offset, original,
                          replacement);
    Py_XDECREF(subclasses);
    PyErr_Clear();
}

void patch_slot(PyTypeObject *type, size_t offset, const char *method, void *replacement) {
    void *original = *(void **)((char *)type + offset);
    PyObject *wrapper = type->tp_dict ? PyDict_GetItemString(type->tp_dict, method) : NULL;
    if (wrapper && Py_IS_TYPE(wrapper, &PyWrapperDescr_Type) &&
        ((PyWrapperDescrObject *)wrapper)->d_wrapped == original)
        ((PyWrapperDescrObject *)wrapper)->d_wrapped = replacement;
    replace_inherited(type, offset, original, replacement);
}
