#include "region.h"

#include "generators.h"
#include "newest.h"
#include "session.h"
#include "stack.h"
#include "text.h"

typedef struct {
    PyObject_HEAD
    vms_fn fn;
} region;

static PyObject *region_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    char text[TEXT_SIZE];
    PyObject *name;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "U:region", (char *[]){"", NULL}, &name))
        return NULL;
    region *self = PyObject_New(region, type);
    if (self && text_read(text, name, read_directly))
        self->fn = vms_fn_intern(VMS_KIND_REGION, text, NULL, 0);
    return (PyObject *)self;
}

/* While the hooks rest: the region may still be open at the next resume, and must then be under its
 * callers. No hook would take a generator's frame off again, so a region in one has no callers. */
static void report_callers(py_thread *thread) {
    for (const py_frame *frame = current_frame(thread->state); frame; frame = frame->previous)
        if (frame->owner == FRAME_OWNED_BY_GENERATOR)
            return;
    stack_catch_up(thread);
}

static PyObject *region_enter(PyObject *self, PyObject *unused) {
    (void)unused;
    py_thread *thread = threads_current(current_state());
    if (thread) {
        newest_report();
        session_enters_region();
        if (hooked(VMS_RECORD_CALLS))
            generators_keep_regions(thread);
        else if (recording(VMS_RECORD_CALLS))
            report_callers(thread);
        vms_span_begin(thread->own, ((region *)self)->fn);
    }
    Py_RETURN_NONE;
}

static PyObject *region_exit(PyObject *self, PyObject *const *exception, Py_ssize_t count) {
    (void)exception, (void)count;
    py_thread *thread = threads_current(current_state());
    if (thread) {
        newest_report();
        vms_span_end(thread->own, ((region *)self)->fn);
    }
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"__enter__", region_enter, METH_NOARGS, NULL},
    {"__exit__", _PyCFunction_CAST(region_exit), METH_FASTCALL, NULL},
    {0},
};

PyTypeObject region_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "vmscope.region",
    .tp_doc = "region(name, /)\n--\n\n"
              "Shows the body of a `with` statement as a frame of that name.",
    .tp_basicsize = sizeof(region),
    .tp_new = region_new,
    .tp_methods = methods,
};
