#include "object_tracer.h"

#include "classes.h"
#include "memory.h"
#include "patch.h"
#include "session.h"

#if PYTHON_FROM(13)

static PyRefTracer other_tracer;
static void *other_context;

static inline size_t header_size(PyTypeObject *type) { return collector_header_size(type); }

/* Built-in classes keep dead objects for reuse, out of the allocator's sight. */
static inline bool may_be_recycled(PyTypeObject *type) {
    return !PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) &&
           (!type->tp_itemsize || type == &PyTuple_Type || type == &PyLong_Type) &&
           type != &PyUnicode_Type;
}

/* A tuple that is fresh from the allocator has no size yet, and its figure here is never used. */
static inline size_t recycled_size(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    if (type == &PyLong_Type)
        return sizeof(PyLongObject);
    size_t items = type->tp_itemsize ? (size_t)Py_SIZE(object) : 0;
    return (size_t)type->tp_basicsize + (size_t)type->tp_itemsize * items;
}

/* 0 for an object that must have come from the allocator. */
static inline size_t bytes_if_recycled(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    if (!may_be_recycled(type) || (newest_holds(object) && !newest_allocation.initialised))
        return 0;
    return header_size(type) + recycled_size(object);
}

static __attribute__((noinline)) int created(PyObject *object) {
    size_t bytes = bytes_if_recycled(object);
    bool is_chosen = skim_chooses_object(object, bytes);
    if (!recording(VMS_RECORD_ALLOC) || !in_main_interpreter(current_state()))
        return 0;
    PyTypeObject *type = Py_TYPE(object);
    if (is_chosen)
        memory_consider_recycled((char *)object - header_size(type), bytes);
    if (!newest_holds(object) || (skim.largest && newest_allocation.initialised))
        return 0;
    newest_allocation.initialised = true;
    if (newest_allocation.thread) {
        newest_allocation.type = classes_label(type);
        newest_report_if_large();
    }
    return 0;
}

static __attribute__((noinline)) int destroyed(PyObject *object) {
    if (may_be_recycled(Py_TYPE(object)))
        memory_freed((char *)object - header_size(Py_TYPE(object)));
    return 0;
}

/* With sampling, most events end here without a look at the object. */
static inline int notice(PyObject *object, PyRefTracerEvent event) {
    if (event == PyRefTracer_CREATE)
        return memory_ignores_births || skim_passes_over_object() ? 0 : created(object);
    return skim_knows_unrecorded(object) || event != PyRefTracer_DESTROY ? 0 : destroyed(object);
}

/* The other tracer may have kept this one, to pass events on in the same way. */
static __attribute__((noinline)) int forward_and_notice(PyObject *object, PyRefTracerEvent event) {
    static __thread bool forwarding;
    if (forwarding)
        return 0;
    forwarding = true;
    other_tracer(object, event, other_context);
    forwarding = false;
    return notice(object, event);
}

static int on_object(PyObject *object, PyRefTracerEvent event, void *unused) {
    (void)unused;
    return VMS_UNLIKELY(other_tracer) ? forward_and_notice(object, event) : notice(object, event);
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

/* Setting the tracer may stop the world, which the allocator's hooks must not do. */
static builtin start_tracemalloc, stop_tracemalloc;

static PyObject *keep_after(PyObject *result) {
    if (result && session_is_here() && recording(VMS_RECORD_ALLOC))
        object_tracer_keep();
    return result;
}

static PyObject *on_start(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    return keep_after(start_tracemalloc.fast(module, arguments, count));
}

static PyObject *on_stop(PyObject *module, PyObject *unused) {
    return keep_after(stop_tracemalloc.plain(module, unused));
}

void object_tracer_start(void) {
    static const patch patches[] = {
        {"_tracemalloc", NULL, "start", METH_FASTCALL, {.fast = on_start}, &start_tracemalloc},
        {"_tracemalloc", NULL, "stop", METH_NOARGS, {on_stop}, &stop_tracemalloc},
    };
    if (FREE_THREADED)
        patch_apply(patches, Py_ARRAY_LENGTH(patches));
    object_tracer_keep();
}

void object_tracer_stop(void) {
    void *context;
    if (PyRefTracer_GetTracer(&context) == on_object)
        PyRefTracer_SetTracer(other_tracer, other_context);
}

#else

void object_tracer_start(void) {}
void object_tracer_keep(void) {}
void object_tracer_stop(void) {}

#endif
