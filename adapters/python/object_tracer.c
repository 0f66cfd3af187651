#include "object_tracer.h"

#include "classes.h"
#include "memory.h"
#include "session.h"

#if PYTHON_FROM(13)

static PyRefTracer other_tracer;
static void *other_context;

static inline size_t header_size(PyTypeObject *type) {
    return PyType_IS_GC(type) ? 2 * sizeof(void *) : 0;
}

/* Built-in classes keep dead objects for reuse, out of the allocator's sight. */
static inline bool may_be_recycled(PyTypeObject *type) {
    return !PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) &&
           (!type->tp_itemsize || type == &PyTuple_Type || type == &PyLong_Type) &&
           type != &PyUnicode_Type;
}

static inline size_t recycled_size(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    if (type == &PyLong_Type)
        return sizeof(PyLongObject);
    return type->tp_basicsize + (type->tp_itemsize ? type->tp_itemsize * Py_SIZE(object) : 0);
}

static inline void created(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    bool just_allocated = memory_is_newest(object) && !memory_newest.initialised;
    if (!just_allocated && may_be_recycled(type))
        memory_allocated((char *)object - header_size(type),
                         header_size(type) + recycled_size(object), 0);
    if (!memory_is_newest(object))
        return;
    memory_newest.initialised = true;
    if (!memory_newest.thread)
        return;
    memory_newest.type = classes_label(type);
    memory_settle_if_large();
}

static int on_object(PyObject *object, PyRefTracerEvent event, void *unused) {
    /* The other tracer may have kept this one, to pass events on in the same way. */
    static __thread bool forwarding;
    (void)unused;
    if (VMS_UNLIKELY(other_tracer)) {
        if (forwarding)
            return 0;
        forwarding = true;
        other_tracer(object, event, other_context);
        forwarding = false;
    }
    if (event == PyRefTracer_CREATE) {
        if (recording(VMS_RECORD_ALLOC) && in_main_interpreter(current_state()))
            created(object);
    } else if (event == PyRefTracer_DESTROY && may_be_recycled(Py_TYPE(object))) {
        memory_freed((char *)object - header_size(Py_TYPE(object)));
    }
    return 0;
}

void object_tracer_keep(void) {
    void *context;
    PyRefTracer tracer = PyRefTracer_GetTracer(&context);
    if (tracer == on_object)
        return;
    other_tracer = tracer;
    other_context = context;
    PyRefTracer_SetTracer(on_object, NULL);
}

void object_tracer_stop(void) {
    void *context;
    if (PyRefTracer_GetTracer(&context) == on_object)
        PyRefTracer_SetTracer(other_tracer, other_context);
}

#else

void object_tracer_keep(void) {}
void object_tracer_stop(void) {}

#endif
