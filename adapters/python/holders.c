#include "holders.h"

#include "newest.h"
#include "numpy.h"
#include "own_work.h"
#include "session.h"

#include <structmember.h>

/* An object with more attributes than this is used as a table, and their names are data. */
enum { MOST_ATTRIBUTES = 256 };

/* A hint is the name of the reference, as a str, or one of these. */
enum { HINT_NONE, HINT_KEY };

static vms_map instance_dicts;
static bool search_requested; /* Set by the writer, cleared by the search (relaxed). */

static void reach_names(vms_search *search, PyObject *names) {
    Py_ssize_t at = 0;
    for (PyObject *key, *value; names && PyDict_Next(names, &at, &key, &value);)
        vms_search_reach(search, (uintptr_t)value, PyUnicode_Check(key) ? (uintptr_t)key : 0);
}

static void reach_variables(vms_search *search, const PyThreadState *state) {
    for (const py_frame *frame = current_frame(state); frame; frame = frame->previous) {
        const PyCodeObject *code = frame_is_shim(frame) ? NULL : frame_code(frame);
        for (int i = 0; code && i < code->co_nlocalsplus; i++)
            vms_search_reach(search, (uintptr_t)frame_local(frame, i),
                             (uintptr_t)PyTuple_GET_ITEM(code->co_localsplusnames, i));
    }
}

static bool reach_roots(void *context, vms_search *search, unsigned round) {
    (void)context;
    if (round == 0) {
        reach_names(search, PyImport_GetModuleDict());
        return true;
    }
    for (PyThreadState *state = PyInterpreterState_ThreadHead(session.interpreter); state;
         state = PyThreadState_Next(state)) {
        reach_variables(search, state);
        vms_search_reach(search, (uintptr_t)state->dict, HINT_NONE);
        vms_search_reach(search, (uintptr_t)state->context, HINT_NONE);
    }
    return false;
}

static int reach_unnamed(PyObject *object, void *search) {
    vms_search_reach(search, (uintptr_t)object, HINT_NONE);
    return 0;
}

/* Before an object may come the collector's two words, and two more for its attributes. */
static uintptr_t block_of(PyObject *object) {
    const unsigned long managed = Py_TPFLAGS_MANAGED_DICT | (PYTHON_FROM(12) ? 1 << 3 : 0);
    PyTypeObject *type = Py_TYPE(object);
    size_t words = type->tp_flags & managed ? 2 : 0;
    return (uintptr_t)object - collector_header_size(type) - words * sizeof(void *);
}

static bool is_dict(PyObject *object) {
#if PYTHON_FROM(15)
    return PyAnyDict_Check(object);
#else
    return PyDict_Check(object);
#endif
}

static const void *buffer_of(PyObject *object) {
    /* A list's items then come after a word for their capacity. */
    if (FREE_THREADED && PyList_Check(object) && ((PyListObject *)object)->ob_item)
        return ((PyListObject *)object)->ob_item - 1;
#if PYTHON_FROM(15)
    if (PyByteArray_Check(object))
        return ((PyByteArrayObject *)object)->ob_bytes_object;
#endif
    return PyList_Check(object)        ? (void *)((PyListObject *)object)->ob_item
           : is_dict(object)           ? (void *)((PyDictObject *)object)->ma_keys
           : PyAnySet_Check(object)    ? (void *)((PySetObject *)object)->table
           : PyByteArray_Check(object) ? ((PyByteArrayObject *)object)->ob_bytes
                                       : NULL;
}

static void visit(void *context, vms_search *search, uintptr_t address) {
    (void)context;
    PyObject *object = (PyObject *)address;
    vms_search_owns(search, block_of(object), 0);
    vms_search_owns(search, (uintptr_t)buffer_of(object), 0);
    const numpy_array *array = numpy_array_of(object);
    if (array && array->base)
        reach_unnamed(array->base, search);
    else if (array)
        vms_search_owns(search, (uintptr_t)array->data, 0);

    if (PyModule_Check(object)) {
        reach_names(search, PyModule_GetDict(object));
    } else if (PyType_Check(object)) {
        reach_names(search, ((PyTypeObject *)object)->tp_dict);
    } else if (is_dict(object)) {
        Py_ssize_t at = 0;
        for (PyObject *key, *value; PyDict_Next(object, &at, &key, &value);) {
            vms_search_reach(search, (uintptr_t)value, HINT_NONE);
            vms_search_reach(search, (uintptr_t)key, HINT_KEY);
        }
    }
    if (PyObject_IS_GC(object) && Py_TYPE(object)->tp_traverse)
        Py_TYPE(object)->tp_traverse(object, reach_unnamed, search);
}

static const char *name_in(PyObject *attributes, const PyObject *object) {
    Py_ssize_t at = 0;
    if (PyDict_GET_SIZE(attributes) <= MOST_ATTRIBUTES)
        for (PyObject *key, *value; PyDict_Next(attributes, &at, &key, &value);)
            if (value == object && PyUnicode_Check(key) && PyUnicode_IsIdentifier(key))
                return PyUnicode_AsUTF8(key);
    return NULL;
}

static const char *name_of_slot(const PyObject *holder, const PyObject *object) {
    for (const PyTypeObject *type = Py_TYPE(holder); type; type = type->tp_base)
        for (const PyMemberDef *slot = type->tp_members; slot && slot->name; slot++)
            if ((slot->type == T_OBJECT || slot->type == T_OBJECT_EX) &&
                *(PyObject *const *)((const char *)holder + slot->offset) == object)
                return slot->name;
    return NULL;
}

/* NULL for a step that is left out, because the next one has the attribute's name. */
static const char *name_of_reference(PyObject *holder, PyObject *object) {
    const char *name = NULL;
    if (vms_map_get(&instance_dicts, (uintptr_t)holder, 0))
        name = name_in(holder, object);
    if (is_dict(holder) || PyList_CheckExact(holder) || PyTuple_CheckExact(holder) ||
        PyAnySet_Check(holder))
        return name ? name : "[item]";
    if ((name = name_of_slot(holder, object)))
        return name;
    PyObject **attributes = PyType_Check(holder) ? NULL : _PyObject_GetDictPtr(holder);
    if (attributes && *attributes == object) {
        vms_map_put(&instance_dicts, (uintptr_t)object, 0, true);
        return NULL;
    }
    name = attributes && *attributes ? name_in(*attributes, object) : NULL;
    return name ? name : "";
}

static void describe(void *context, const vms_link *reference, char *text, size_t size) {
    (void)context;
    PyObject *object = (PyObject *)reference->object;
    const char *name = reference->hint == HINT_KEY ? "[key]"
                       : reference->hint           ? PyUnicode_AsUTF8((PyObject *)reference->hint)
                       : reference->holder
                           ? name_of_reference((PyObject *)reference->holder, object)
                           : "thread";
    bool is_variable = !reference->holder && reference->hint && !PyModule_Check(object);
    if (name)
        PyOS_snprintf(text, size, "%s%s%s(%s)", is_variable ? "local " : "", name, *name ? " " : "",
                      _PyType_Name(Py_TYPE(object)));
    PyErr_Clear();
}

void holders_find(void) {
    static const vms_heap_graph graph = {sizeof graph, NULL, reach_roots, visit, describe};
    bool is_wanted = session.features && vms_setting_of(session.recording, VMS_SETTING_HOLDERS);
    if (!is_wanted)
        return;
    world_stop();
    py_thread *thread = threads_current(current_state());
    if (thread) {
        newest_report();
        own_work work = own_work_begin();
        vms_holders_find(thread->own, &graph);
        own_work_end(work);
        vms_map_clear(&instance_dicts);
    }
    world_resume();
}

static int find_when_asked(void *unused) {
    (void)unused;
    __atomic_store_n(&search_requested, false, __ATOMIC_RELAXED);
    holders_find();
    return 0;
}

void holders_request_if_due(void) {
    vms_recording *active = vms_active();
    if (vms_holders_due(active) && Py_IsInitialized() &&
        !__atomic_exchange_n(&search_requested, true, __ATOMIC_RELAXED) &&
        Py_AddPendingCall(find_when_asked, NULL))
        __atomic_store_n(&search_requested, false, __ATOMIC_RELAXED);
    vms_release(active);
}
