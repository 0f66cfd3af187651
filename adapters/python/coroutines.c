#include "coroutines.h"

#include "attributes.h"
#include "parallel.h"
#include "patch.h"
#include "session.h"

/* The three kinds of generator have one layout. */
#define FRAME_OFFSET offsetof(PyGenObject, gi_iframe)

/* How each of Python's awaitable wrappers starts. */
typedef struct {
    PyObject_HEAD
    PyObject *wrapped;
} wrapper;

typedef struct {
    sendfunc send;
    builtin throw;
    bool is_watched;
} originals;

static originals of_generators, of_coroutines;
static getter get_awaited;
static coroutine_listener listener;

void coroutines_init(const coroutine_listener *given) { listener = *given; }

static bool is_wrapper(const PyTypeObject *type) {
    static const char *const names[] = {"async_generator_asend", "async_generator_athrow",
                                        "anext_awaitable", "coroutine_wrapper"};
    if (!type->tp_iternext || (type->tp_flags & Py_TPFLAGS_HEAPTYPE))
        return false;
    for (size_t i = 0; i < Py_ARRAY_LENGTH(names); i++)
        if (*type->tp_name == *names[i] && !strcmp(type->tp_name, names[i]))
            return true;
    return false;
}

py_frame *coroutines_frame(PyObject *object) {
    while (object && !PyCoro_CheckExact(object) && !PyGen_CheckExact(object) &&
           !PyAsyncGen_CheckExact(object))
        object = is_wrapper(Py_TYPE(object)) ? ((wrapper *)object)->wrapped : NULL;
    bool is_suspended = object && ((PyGenObject *)object)->gi_frame_state < FRAME_EXECUTING;
    return is_suspended ? (py_frame *)((char *)object + FRAME_OFFSET) : NULL;
}

py_frame *coroutines_awaited(py_frame *frame) {
    PyObject *awaited =
        get_awaited ? get_awaited((PyObject *)((char *)frame - FRAME_OFFSET), NULL) : NULL;
    /* The frame keeps it. */
    Py_XDECREF(awaited);
    return coroutines_frame(awaited);
}

static const originals *originals_for(PyObject *generator) {
    return PyCoro_CheckExact(generator) ? &of_coroutines : &of_generators;
}

static __attribute__((noinline)) PySendResult take_turn(PyObject *generator, PyObject *value,
                                                        PyObject **result) {
    PySendResult status = originals_for(generator)->send(generator, value, result);
    listener.end_turn(generator, *result);
    return status;
}

/* Python 3.11 comes here for each await in a chain, so that case takes no more of the stack. */
static PySendResult on_send(PyObject *generator, PyObject *value, PyObject **result) {
    if (session_is_here() && listener.begin_turn(generator))
        return take_turn(generator, value, result);
    return originals_for(generator)->send(generator, value, result);
}

static PyObject *on_throw(PyObject *generator, PyObject *const *arguments, Py_ssize_t count) {
    bool is_here = session_is_here(), is_turn = is_here && listener.begin_turn(generator);
    throw_path path = is_here ? listener.before_throw(generator) : (throw_path){0};
    PyObject *result = originals_for(generator)->throw.fast(generator, arguments, count);
    listener.after_throw(path);
    if (is_turn)
        listener.end_turn(generator, result);
    return result;
}

static void watch(PyTypeObject *type, originals *saved) {
    get_awaited = getter_of(&PyGen_Type, "gi_yieldfrom");
    saved->send = type->tp_as_async->am_send;
    patch_apply_to(type->tp_methods, &(patch){.name = "throw",
                                              .convention = METH_FASTCALL,
                                              .replacement.fast = on_throw,
                                              .original = &saved->throw});
    __atomic_store_n(&type->tp_as_async->am_send, on_send, __ATOMIC_RELEASE);
    __atomic_store_n(&saved->is_watched, true, __ATOMIC_RELEASE);
}

void coroutines_watch(PyTypeObject *type) {
    static brief_lock lock;
    originals *saved = type == &PyCoro_Type ? &of_coroutines : &of_generators;
    if (__atomic_load_n(&saved->is_watched, __ATOMIC_ACQUIRE))
        return;
    brief_lock_take(&lock);
    if (!saved->is_watched)
        watch(type, saved);
    brief_lock_drop(&lock);
}
