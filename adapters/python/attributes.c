#include "attributes.h"

/* Not interned, since Python frees those strings when it ends, and it can be started again. */
PyObject *name_object(lasting_name *name) {
    PyObject *object = __atomic_load_n(&name->object, __ATOMIC_ACQUIRE);
    if (object)
        return object;
    if ((object = PyUnicode_FromString(name->text)))
        __atomic_store_n(&name->object, object, __ATOMIC_RELEASE);
    else
        PyErr_Clear();
    return object;
}

PyObject *attribute_of(PyObject *object, lasting_name *name) {
    PyObject *key = object ? name_object(name) : NULL;
    PyObject *in_class = key ? _PyType_Lookup(Py_TYPE(object), key) : NULL;
    if (!key ||
        (in_class && Py_TYPE(in_class)->tp_descr_get && !Py_IS_TYPE(in_class, &PyMemberDescr_Type)))
        return NULL;
    PyObject *value = PyObject_GenericGetAttr(object, key);
    if (!value)
        PyErr_Clear();
    /* A number in a C struct is made afresh, and nothing else would keep it. */
    bool is_stored = value && Py_REFCNT(value) > 1;
    Py_XDECREF(value);
    return is_stored ? value : NULL;
}

PyObject *item_of(PyObject *dict, lasting_name *key) {
    return dict && PyDict_Check(dict) && name_object(key) ? PyDict_GetItem(dict, key->object)
                                                          : NULL;
}

getter getter_of(const PyTypeObject *type, const char *name) {
    for (const PyGetSetDef *entry = type->tp_getset; entry && entry->name; entry++)
        if (!strcmp(entry->name, name))
            return entry->get;
    return NULL;
}
