#include "natives.h"

#include "classes.h"

vms_map natives_cache;

/* The bounds of this module in memory, from the linker. */
MODULE_WIDE const char __ehdr_start[], _end[];

static char owner[TEXT_SIZE];

static bool is_ours(const void *address) {
    return (uintptr_t)address >= (uintptr_t)__ehdr_start && (uintptr_t)address < (uintptr_t)_end;
}

static vms_fn intern_native(const char *prefix, const char *name) {
    static char joined[TEXT_SIZE];
    PyOS_snprintf(joined, sizeof joined, "%s%s%s", prefix, *prefix && *name ? "." : "", name);
    return vms_fn_intern(VMS_KIND_NATIVE, joined, NULL, 0);
}

static PyTypeObject *defining_class(PyTypeObject *type, const PyMethodDef *method) {
    PyObject *bases = type->tp_mro;
    for (Py_ssize_t i = 0; bases && i < PyTuple_GET_SIZE(bases); i++) {
        PyTypeObject *base = (PyTypeObject *)PyTuple_GET_ITEM(bases, i);
        for (const PyMethodDef *own = base->tp_methods; own && own->ml_name; own++)
            if (own == method)
                return base;
    }
    return NULL;
}

/* A method is named after the class that defines it, and not that of its first receiver. */
static PyTypeObject *class_of(PyObject *callable, const PyMethodDef *method) {
    if (!PyCFunction_Check(callable))
        return PyDescr_TYPE(callable);
    PyObject *self = ((PyCFunctionObject *)callable)->m_self;
    if (!self)
        return NULL;
    PyTypeObject *type = PyType_Check(self) ? defining_class((PyTypeObject *)self, method) : NULL;
    return type ? type : defining_class(Py_TYPE(self), method);
}

static void name_owner(PyObject *callable, const PyMethodDef *method) {
    PyTypeObject *type = class_of(callable, method);
    if (type) {
        classes_name(owner, type);
        return;
    }
    PyObject *module = ((PyCFunctionObject *)callable)->m_module;
    if (!module || !PyUnicode_Check(module) || !text_read(owner, module, read_directly) ||
        !strcmp(owner, "builtins"))
        *owner = '\0';
}

vms_fn natives_add(PyObject *callable, const PyMethodDef *method) {
    vms_fn fn = 0;
    if (!is_ours(method)) {
        name_owner(callable, method);
        fn = intern_native(owner, method->ml_name);
    }
    vms_map_put(&natives_cache, (uintptr_t)method, (uintptr_t)method->ml_name, fn | NATIVE_KNOWN);
    return fn;
}

/* Slot wrappers would all share one meaningless name, and a bound method is only a detour. */
static bool is_transparent(const PyTypeObject *type) {
    return type == &PyWrapperDescr_Type || type == &PyFunction_Type || type == &PyMethod_Type ||
           !strcmp(type->tp_name, "method-wrapper");
}

static vms_fn add_class(PyTypeObject *type, class_fact fact) {
    vms_fn fn = 0;
    if (!is_ours(type) && !(fact == CLASS_CALL && is_transparent(type))) {
        classes_name(owner, type);
        fn = intern_native(owner, fact == CLASS_CALL ? "__call__" : "");
    }
    vms_map_put(&classes_facts, (uintptr_t)type, fact, fn | NATIVE_KNOWN);
    return fn;
}

vms_fn natives_of_other(PyObject *callable) {
    if (Py_IS_TYPE(callable, &PyMethod_Type))
        callable = PyMethod_GET_FUNCTION(callable);
    if (PyFunction_Check(callable))
        return 0;
    if (Py_IS_TYPE(callable, &PyCFunction_Type) || Py_IS_TYPE(callable, &PyCMethod_Type)) {
        const PyMethodDef *method = ((PyCFunctionObject *)callable)->m_ml;
        uint64_t known = vms_map_get(&natives_cache, (uintptr_t)method, (uintptr_t)method->ml_name);
        return known ? (vms_fn)known : natives_add(callable, method);
    }
    class_fact fact = PyType_Check(callable) ? CLASS_CONSTRUCTOR : CLASS_CALL;
    PyTypeObject *type = fact == CLASS_CALL ? Py_TYPE(callable) : (PyTypeObject *)callable;
    /* Only a class that is written in C can be immutable. */
    if (!PyType_HasFeature(type, Py_TPFLAGS_IMMUTABLETYPE))
        return 0;
    uint64_t known = vms_map_get(&classes_facts, (uintptr_t)type, fact);
    return known ? (vms_fn)known : add_class(type, fact);
}
