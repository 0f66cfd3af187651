#include "classes.h"

#include "session.h"

vms_map classes_facts;

static destructor original_dealloc;

/* A look-up by key could allocate, or run a key's __eq__. __module__ comes early in a class. */
static PyObject *module_of(PyTypeObject *type) {
    Py_ssize_t at = 0;
    PyObject *key, *value;
    while (type->tp_dict && PyDict_Next(type->tp_dict, &at, &key, &value))
        if (PyUnicode_Check(key) && !PyUnicode_CompareWithASCIIString(key, "__module__"))
            return PyUnicode_Check(value) ? value : NULL;
    return NULL;
}

/* Such as "list", "collections.deque" or "app.Order.Item". The module __main__ is left out. */
static void spell_name(char buffer[TEXT_SIZE], PyTypeObject *type) {
    static char part[TEXT_SIZE];
    if (!PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE)) {
        PyOS_snprintf(buffer, TEXT_SIZE, "%s", type->tp_name);
        return;
    }
    PyObject *module = module_of(type);
    size_t length = 0;
    if (module && text_read(part, module, read_directly) && strcmp(part, "__main__") != 0 &&
        strcmp(part, "builtins") != 0)
        length = PyOS_snprintf(buffer, TEXT_SIZE, "%.1000s.", part);
    PyObject *name = ((PyHeapTypeObject *)type)->ht_qualname;
    bool named = name && text_read(part, name, read_directly);
    PyOS_snprintf(buffer + length, TEXT_SIZE - length, "%s", named ? part : type->tp_name);
}

vms_label classes_add_label(PyTypeObject *type) {
    static char name[TEXT_SIZE];
    spell_name(name, type);
    vms_label label = vms_label_intern(name);
    vms_map_put(&classes_facts, (uintptr_t)type, CLASS_LABEL, label);
    return label;
}

vms_observation classes_add_observation(PyTypeObject *type) {
    vms_type seen = {.class_pointer = (uintptr_t)type, .name = classes_label(type)};
    vms_observation observation = vms_observation_intern(&seen, NULL);
    vms_map_put(&classes_facts, (uintptr_t)type, CLASS_OBSERVATION, observation);
    return observation;
}

static void type_dealloc(PyObject *type) {
    if (in_main_interpreter(current_state()))
        for (class_fact fact = 0; fact < CLASS_FACTS; fact++)
            vms_map_remove(&classes_facts, (uintptr_t)type, fact);
    original_dealloc(type);
}

void classes_install(void) {
    if (original_dealloc)
        return;
    original_dealloc = PyType_Type.tp_dealloc;
    PyType_Type.tp_dealloc = type_dealloc;
}
