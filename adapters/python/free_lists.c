#include "free_lists.h"

enum { TUPLES, LISTS, DICTS, KINDS };

/* Python keeps up to 2,000 tuples of each length up to 20. */
enum { LONGEST_KEPT_TUPLE = 20, MOST_KEPT = 2000 };

static PyTypeObject *const types[KINDS] = {&PyTuple_Type, &PyList_Type, &PyDict_Type};

/* A destructor keeps only exact instances of its class. So a dying object is given a copy of its
 * class, which has the original destructor, and which nothing else ever sees. */
static PyTypeObject stand_ins[KINDS];

static inline void destroy(PyObject *object, int kind, bool may_change_class) {
    if (Py_IS_TYPE(object, types[kind]) && may_change_class)
        Py_SET_TYPE(object, &stand_ins[kind]);
    stand_ins[kind].tp_dealloc(object);
}

static void destroy_tuple(PyObject *tuple) { destroy(tuple, TUPLES, true); }
static void destroy_list(PyObject *list) { destroy(list, LISTS, true); }

static void destroy_dict(PyObject *dict) {
#if PY_MINOR_VERSION == 12
    /* The low byte of the private field after ma_used lists watchers, who get to see the dict. */
    destroy(dict, DICTS, !*(const uint8_t *)(&((PyDictObject *)dict)->ma_used + 1));
#else
    destroy(dict, DICTS, true);
#endif
}

static const destructor destructors[KINDS] = {destroy_tuple, destroy_list, destroy_dict};

static void drain(int kind, Py_ssize_t length, bool (*is_fresh)(const void *object)) {
    bool is_empty = false;
    for (int i = 0; i <= MOST_KEPT && !is_empty; i++) {
        PyObject *object = kind == TUPLES  ? PyTuple_New(length)
                           : kind == LISTS ? PyList_New(0)
                                           : PyDict_New();
        is_empty = !object || is_fresh(object);
        Py_XDECREF(object);
    }
}

void free_lists_disable(bool (*is_fresh)(const void *object)) {
    for (int kind = 0; kind < KINDS; kind++) {
        if (types[kind]->tp_dealloc != destructors[kind])
            stand_ins[kind] = *types[kind];
        types[kind]->tp_dealloc = destructors[kind];
    }
    for (Py_ssize_t length = 1; length <= LONGEST_KEPT_TUPLE; length++)
        drain(TUPLES, length, is_fresh);
    drain(LISTS, 0, is_fresh);
    drain(DICTS, 0, is_fresh);
}

void free_lists_restore(void) {
    for (int kind = 0; kind < KINDS; kind++)
        if (types[kind]->tp_dealloc == destructors[kind])
            types[kind]->tp_dealloc = stand_ins[kind].tp_dealloc;
}
