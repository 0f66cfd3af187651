#include "indirect_calls.h"

#include "calls.h"
#include "newest.h"
#include "session.h"
#include "setprofile.h"

#if !PYTHON_FROM(12)

static newfunc new_method;
static vectorcallfunc call_method;

/* The frame that is calling, or NULL unless Python code makes this call and the hooks are on. */
static py_frame *begin(PyObject *callable) {
    PyThreadState *state = current_state();
    py_thread *thread = recording(VMS_RECORD_CALLS) ? threads_known(state) : NULL;
    py_frame *frame = thread ? current_frame(state) : NULL;
    if (!frame || state->tracing || !setprofile_is_own(state) ||
        vms_top_frame(thread->target) == (uintptr_t)frame + 1)
        return NULL;
    newest_report();
    calls_native(thread, frame, callable, NULL);
    return frame;
}

static PyObject *end(py_frame *frame, PyObject *result) {
    py_thread *thread = frame ? threads_known(current_state()) : NULL;
    if (thread) {
        newest_report();
        calls_native_end(thread, frame, result ? FRAME_RETURNS : FRAME_RAISES);
    }
    return result;
}

static PyObject *on_call_slot(PyObject *callable, PyObject *arguments, PyObject *keywords) {
    py_frame *frame = begin(callable);
    return end(frame, Py_TYPE(callable)->tp_call(callable, arguments, keywords));
}

static PyObject *on_call_method(PyObject *method, PyObject *const *arguments, size_t count,
                                PyObject *names) {
    py_frame *frame = begin(method);
    return end(frame, call_method(method, arguments, count, names));
}

static PyObject *on_new_method(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    PyMethodObject *method = (PyMethodObject *)new_method(type, arguments, keywords);
    if (method &&
        (PyCFunction_Check(method->im_func) || Py_IS_TYPE(method->im_func, &PyMethodDescr_Type))) {
        call_method = method->vectorcall;
        method->vectorcall = on_call_method;
    }
    return (PyObject *)method;
}

static void watch_call_slot(PyTypeObject *type) {
    PyObject *wrapper = PyDict_GetItemString(type->tp_dict, "__call__");
    if (wrapper && Py_IS_TYPE(wrapper, &PyWrapperDescr_Type))
        ((PyWrapperDescrObject *)wrapper)->d_wrapped = (void *)on_call_slot;
}

void indirect_calls_install(void) {
    if (new_method)
        return;
    new_method = PyMethod_Type.tp_new;
    PyMethod_Type.tp_new = on_new_method;
    watch_call_slot(&PyCFunction_Type);
    watch_call_slot(&PyMethodDescr_Type);
}

#endif
