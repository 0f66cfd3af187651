#include "classes.h"

#include <sched.h>

#include "session.h"

shared_map classes_facts;

static destructor original_dealloc;

/* Another thread may be adding to the dict. This runs inside the allocator, where it cannot wait as
 * Python does, and the calling thread may itself be the holder. */
static bool try_to_lock(PyObject *dict) {
#if FREE_THREADED
    for (int tries = 0; tries < 100; tries++, sched_yield())
        if (!(__atomic_fetch_or(&dict->ob_mutex._bits, _Py_LOCKED, __ATOMIC_ACQUIRE) & _Py_LOCKED))
            return true;
    return false;
#else
    return dict != NULL;
#endif
}

static void unlock(PyObject *dict) {
#if FREE_THREADED
    PyMutex_Unlock(&dict->ob_mutex);
#else
    (void)dict;
#endif
}

/* A look-up by key could allocate, or run a key's __eq__. __module__ comes early in a class. */
static bool read_module(char buffer[TEXT_SIZE], PyObject *dict) {
    Py_ssize_t at = 0;
    for (PyObject *key, *value; PyDict_Next(dict, &at, &key, &value);)
        if (PyUnicode_Check(key) && !PyUnicode_CompareWithASCIIString(key, "__module__"))
            return PyUnicode_Check(value) && text_read(buffer, value, read_directly);
    return false;
}

/* Such as "list", "collections.deque" or "app.Order.Item". The module __main__ is left out. False
 * if the module could not be looked at this time. */
static bool spell_name(char buffer[TEXT_SIZE], PyTypeObject *type) {
    SCRATCH char part[TEXT_SIZE];
    if (!PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE)) {
        PyOS_snprintf(buffer, TEXT_SIZE, "%s", type->tp_name);
        return true;
    }
    PyObject *dict = type->tp_dict;
    bool is_locked = dict && try_to_lock(dict);
    size_t length = 0;
    if (is_locked && read_module(part, dict) && strcmp(part, "__main__") != 0 &&
        strcmp(part, "builtins") != 0)
        length = PyOS_snprintf(buffer, TEXT_SIZE, "%.1000s.", part);
    if (is_locked)
        unlock(dict);
    PyObject *name = ((PyHeapTypeObject *)type)->ht_qualname;
    bool named = name && text_read(part, name, read_directly);
    PyOS_snprintf(buffer + length, TEXT_SIZE - length, "%s", named ? part : type->tp_name);
    return is_locked || !dict;
}

vms_label classes_add_label(PyTypeObject *type) {
    SCRATCH char name[TEXT_SIZE];
    bool is_whole = spell_name(name, type);
    vms_label label = vms_label_intern(name);
    if (is_whole)
        shared_map_put(&classes_facts, (uintptr_t)type, CLASS_LABEL, label);
    return label;
}

vms_observation classes_add_observation(PyTypeObject *type) {
    vms_type seen = {.class_pointer = (uintptr_t)type, .name = classes_label(type)};
    /* Under a second name, the class would count as two. */
    if (FREE_THREADED && seen.name != shared_map_get(&classes_facts, (uintptr_t)type, CLASS_LABEL))
        return 0;
    vms_observation observation = vms_observation_intern(&seen, NULL);
    shared_map_put(&classes_facts, (uintptr_t)type, CLASS_OBSERVATION, observation);
    return observation;
}

static void type_dealloc(PyObject *type) {
    if (in_main_interpreter(current_state()))
        for (class_fact fact = 0; fact < CLASS_FACTS; fact++)
            shared_map_remove(&classes_facts, (uintptr_t)type, fact);
    original_dealloc(type);
}

void classes_install(void) {
    if (original_dealloc)
        return;
    original_dealloc = PyType_Type.tp_dealloc;
    PyType_Type.tp_dealloc = type_dealloc;
}
