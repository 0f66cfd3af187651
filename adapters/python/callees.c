#include "callees.h"

#define READ(variable, from) read(&(variable), from, sizeof(variable))

/* Extensions can make definitions without end, so the table starts afresh at this size. */
enum { MOST_NAMES = 1 << 15 };

/* The start of NumPy's PyUFuncObject, which is part of its stable binary interface. */
typedef struct {
    PyObject_HEAD
    int counts[4];
    void *functions, *data;
    int type_count, reserved;
    const char *name;
} ufunc;

/* The bounds of this module in memory, from the linker. */
MODULE_WIDE const char __ehdr_start[], _end[];

static bool is_ours(const void *address) {
    return (uintptr_t)address >= (uintptr_t)__ehdr_start && (uintptr_t)address < (uintptr_t)_end;
}

/* Only a class that is written in C can be immutable. */
static bool is_written_in_c(unsigned long flags) { return flags & Py_TPFLAGS_IMMUTABLETYPE; }

callee_kind callee_kind_of(const PyTypeObject *type, memory_reader *read) {
    if (type == &PyCFunction_Type || type == &PyCMethod_Type)
        return CALLEE_BUILTIN;
    if (type == &PyMethodDescr_Type)
        return CALLEE_DESCRIPTOR;
    if (type == &PyType_Type)
        return CALLEE_CLASS;
    PyTypeObject copy;
    char name[64];
    if (type == &PyFunction_Type || type == &PyMethod_Type || type == &PyWrapperDescr_Type ||
        !read(&copy, type, offsetof(PyTypeObject, tp_doc)) || !copy.tp_call ||
        !text_read_c(name, sizeof name, copy.tp_name, read) || !strcmp(name, "method-wrapper"))
        return CALLEE_NONE;
    if (copy.tp_flags & Py_TPFLAGS_TYPE_SUBCLASS)
        return CALLEE_CLASS;
    if (strstr(name, "cython_function_or_method") || strstr(name, "fused_cython_function"))
        return CALLEE_CYTHON;
    if (!strcmp(name, "numpy.ufunc"))
        return CALLEE_UFUNC;
    return is_written_in_c(copy.tp_flags) ? CALLEE_INSTANCE : CALLEE_NONE;
}

/* Cython's functions start as built-in ones do. Under the limited API, they point to one. */
static bool identify_function(callee *into, const PyObject *callable, memory_reader *read) {
    PyCFunctionObject function;
    PyObject first_field;
    if (!READ(function, callable))
        return false;
    if (into->kind == CALLEE_CYTHON && READ(first_field, function.m_ml) &&
        first_field.ob_type == &PyCFunction_Type && !READ(function, function.m_ml))
        return false;
    into->definition = function.m_ml;
    into->module_name = function.m_module;
    into->object = into->kind == CALLEE_CYTHON ? callable : function.m_self;
    return into->kind == CALLEE_CYTHON || !into->object ||
           READ(into->self_type, &into->object->ob_type);
}

bool callee_identify(callee *into, const PyObject *callable, callee_kind kind,
                     memory_reader *read) {
    PyMethodDescrObject descriptor;
    unsigned long flags;
    *into = (callee){.kind = kind};
    switch (kind) {
    case CALLEE_BUILTIN:
    case CALLEE_CYTHON:
        return identify_function(into, callable, read);
    case CALLEE_DESCRIPTOR:
        if (!READ(descriptor, callable))
            return false;
        into->definition = descriptor.d_method;
        into->object = (const PyObject *)descriptor.d_common.d_type;
        return true;
    case CALLEE_UFUNC:
        return READ(into->definition, &((const ufunc *)callable)->name) && into->definition;
    case CALLEE_CLASS:
        into->definition = callable;
        return READ(flags, &((const PyTypeObject *)callable)->tp_flags) && is_written_in_c(flags);
    case CALLEE_INSTANCE:
        return READ(into->definition, &callable->ob_type);
    default:
        return false;
    }
}

static bool defines(const PyTypeObject *type, const PyMethodDef *method, memory_reader *read) {
    const PyMethodDef *own;
    const char *name;
    if (!READ(own, &type->tp_methods) || !own || own > method)
        return false;
    while (own < method && READ(name, &own->ml_name) && name)
        own++;
    return own == method;
}

static const PyTypeObject *defining_class(const PyTypeObject *type, const PyMethodDef *method,
                                          memory_reader *read) {
    const Py_ssize_t most_bases = 256;
    const PyTupleObject *bases;
    const PyTypeObject *base;
    Py_ssize_t count;
    if (!READ(bases, &type->tp_mro) || !bases || !READ(count, &bases->ob_base.ob_size))
        return NULL;
    for (Py_ssize_t i = 0; i < Py_MIN(count, most_bases) && READ(base, bases->ob_item + i); i++)
        if (defines(base, method, read))
            return base;
    return NULL;
}

/* A method is named after the class that defines it, and not that of its first receiver. */
static const PyTypeObject *class_of(const callee *called, memory_reader *read) {
    const PyTypeObject *object = (const PyTypeObject *)called->object, *found = NULL;
    unsigned long flags;
    if (called->kind == CALLEE_DESCRIPTOR)
        return object;
    if (!called->self_type || !READ(flags, &called->self_type->tp_flags))
        return NULL;
    if (flags & Py_TPFLAGS_TYPE_SUBCLASS)
        found = defining_class(object, called->definition, read);
    return found ? found : defining_class(called->self_type, called->definition, read);
}

static bool name_owner(char *into, const callee *called, memory_reader *read) {
    const PyTypeObject *type = class_of(called, read);
    const char *name;
    if (type)
        return READ(name, &type->tp_name) && text_read_c(into, TEXT_SIZE, name, read);
    if (!called->module_name || !text_read(into, called->module_name, read) ||
        !strcmp(into, "builtins"))
        *into = '\0';
    return true;
}

/* Replaces a Cython method's name by its qualified name. The place of that field differs between
 * Cython's releases, and not every field is an object. */
static void qualify(char name[TEXT_SIZE], const callee *called, char scratch[TEXT_SIZE]) {
    const PyObject *fields[14];
    size_t length = strlen(name);
    if (!vms_read(fields, called->object, sizeof fields))
        return;
    for (size_t i = sizeof(PyObject) / sizeof *fields; i < Py_ARRAY_LENGTH(fields); i++) {
        if (fields[i] == called->module_name || !text_read(scratch, fields[i], vms_read))
            continue;
        size_t whole = strlen(scratch);
        if (whole > length && scratch[whole - length - 1] == '.' &&
            !strcmp(scratch + whole - length, name)) {
            memcpy(name, scratch, whole + 1);
            return;
        }
    }
}

static void append(char whole[TEXT_SIZE], const char *part) {
    size_t length = strlen(whole);
    PyOS_snprintf(whole + length, TEXT_SIZE - length, "%s%s", length ? "." : "", part);
}

static bool spell(callee_names *names, const callee *called, const char *own_name,
                  memory_reader *read) {
    if (!text_read_c(names->part, TEXT_SIZE, own_name, read))
        return false;
    if (called->kind == CALLEE_CYTHON)
        qualify(names->part, called, names->name);
    *names->name = '\0';
    if (called->kind == CALLEE_UFUNC)
        append(names->name, "numpy.ufunc");
    else if (called->kind < CALLEE_UFUNC && !name_owner(names->name, called, read))
        return false;
    append(names->name, names->part);
    if (called->kind == CALLEE_INSTANCE)
        append(names->name, "__call__");
    return true;
}

static vms_fn add(callee_names *names, uintptr_t key, const char *own_name) {
    if (++names->count > MOST_NAMES) {
        shared_map_clear(&names->ids);
        names->count = 0;
    }
    vms_fn fn = vms_fn_intern(VMS_KIND_NATIVE, names->name, NULL, 0);
    shared_map_put(&names->ids, key, (uintptr_t)own_name, fn | CALLEE_KNOWN);
    return fn;
}

vms_fn callee_fn(callee_names *names, const callee *called, memory_reader *read) {
    const char *own_name = called->definition;
    if (is_ours(called->definition) ||
        (called->kind < CALLEE_UFUNC &&
         !READ(own_name, &((const PyMethodDef *)called->definition)->ml_name)) ||
        (called->kind > CALLEE_UFUNC &&
         !READ(own_name, &((const PyTypeObject *)called->definition)->tp_name)))
        return 0;
    uintptr_t key = (uintptr_t)called->definition + (called->kind == CALLEE_INSTANCE);
    uint64_t known = shared_map_get(&names->ids, key, (uintptr_t)own_name);
    if (known)
        return (vms_fn)known;
    brief_lock_take(&names->lock);
    vms_fn fn = spell(names, called, own_name, read) ? add(names, key, own_name) : 0;
    brief_lock_drop(&names->lock);
    return fn;
}
