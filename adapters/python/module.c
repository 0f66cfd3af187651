/* vmscope._vmscope: the functions that the vmscope package offers to programs. */
#include "control.h"
#include "holders.h"
#include "newest.h"
#include "own_work.h"
#include "pauses.h"
#include "region.h"
#include "results.h"
#include "session.h"
#include "text.h"

static PyObject *error_type;

static PyObject *checked(vms_status status) {
    if (status == VMS_OK)
        Py_RETURN_NONE;
    if (!PyErr_Occurred())
        PyErr_Format(status == VMS_INVALID    ? PyExc_ValueError
                     : status == VMS_IO_ERROR ? PyExc_OSError
                                              : error_type,
                     "%s", vms_error());
    return NULL;
}

static bool has_recording(void) {
    if (session.recording && in_main_interpreter(current_state())) {
        newest_report();
        return true;
    }
    PyErr_SetString(error_type, "no recording has been started");
    return false;
}

static bool set_options(vms_options *options, PyObject *pairs) {
    for (Py_ssize_t i = 0; i < PyList_Size(pairs); i++) {
        const char *name;
        PyObject *value;
        if (!PyArg_ParseTuple(PyList_GET_ITEM(pairs, i), "sO&", &name, PyUnicode_FSConverter,
                              &value))
            return false;
        PyObject *result = checked(vms_options_set(options, name, PyBytes_AS_STRING(value)));
        Py_DECREF(value);
        if (!result)
            return false;
        Py_DECREF(result);
    }
    return !PyErr_Occurred();
}

static PyObject *start(PyObject *module, PyObject *arguments) {
    (void)module;
    start_request request = {0};
    PyObject *pairs;
    if (!PyArg_ParseTuple(arguments, "OUUO!p", &pairs, &request.own_file, &request.standard_library,
                          &PyList_Type, &request.libraries, &request.jit_enabled))
        return NULL;
    if (pairs == Py_None) {
        /* The recorder has told the command of any refusal. */
        control_start(&request);
        return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
    }
    vms_options *options = vms_options_new();
    if (!options)
        return PyErr_NoMemory();
    request.options = options;
    PyObject *result = set_options(options, pairs) ? checked(control_start(&request)) : NULL;
    vms_options_free(options);
    return result;
}

#define WITHOUT_ARGUMENTS(name)                                                                    \
    static PyObject *name(PyObject *module __attribute__((unused)),                                \
                          PyObject *unused __attribute__((unused)))

WITHOUT_ARGUMENTS(stop) { return has_recording() ? checked(control_stop()) : NULL; }

WITHOUT_ARGUMENTS(pause_recording) { return has_recording() ? checked(pauses_pause()) : NULL; }

WITHOUT_ARGUMENTS(resume) { return has_recording() ? checked(pauses_resume()) : NULL; }

WITHOUT_ARGUMENTS(census) {
    holders_find();
    return has_recording() ? checked(vms_census(session.recording)) : NULL;
}

WITHOUT_ARGUMENTS(is_recording) { return PyBool_FromLong(session.features); }

static PyObject *save(PyObject *module, PyObject *argument) {
    (void)module;
    PyObject *path;
    if (!PyUnicode_FSConverter(argument, &path))
        return NULL;
    PyObject *result =
        has_recording() ? checked(vms_save(session.recording, PyBytes_AS_STRING(path))) : NULL;
    Py_DECREF(path);
    return result;
}

static PyObject *results(PyObject *module, PyObject *arguments, PyObject *keywords) {
    (void)module;
    int reset = false;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|$p:results", (char *[]){"reset", NULL},
                                     &reset) ||
        !has_recording())
        return NULL;
    own_work work = own_work_begin();
    PyObject *list = results_list(session.recording, reset);
    own_work_end(work);
    return list ? list : PyErr_NoMemory();
}

static PyObject *mark(PyObject *module, PyObject *argument) {
    (void)module;
    char text[TEXT_SIZE];
    if (!PyUnicode_Check(argument))
        return PyErr_Format(PyExc_TypeError, "a mark must be a str, not %s",
                            Py_TYPE(argument)->tp_name);
    py_thread *thread = recording(VMS_RECORD_TRACE) ? threads_current(current_state()) : NULL;
    if (thread && text_read(text, argument, read_directly)) {
        newest_report();
        vms_trace_mark(thread->own, text);
    }
    Py_RETURN_NONE;
}

static PyObject *trace(PyObject *module, PyObject *argument) {
    (void)module;
    int enabled = PyObject_IsTrue(argument);
    return enabled >= 0 && has_recording() ? checked(vms_trace_enable(session.recording, enabled))
                                           : NULL;
}

static PyMethodDef functions[] = {
    {"start", start, METH_VARARGS, NULL},
    {"stop", stop, METH_NOARGS, "stop()\n--\n\nEnds the recording and completes its file."},
    {"pause", pause_recording, METH_NOARGS,
     "pause()\n--\n\nStops counting and timing, on every thread, until resume()."},
    {"resume", resume, METH_NOARGS, "resume()\n--\n\nGoes on after pause(), or a paused start."},
    {"is_recording", is_recording, METH_NOARGS,
     "is_recording()\n--\n\nWhether a recording is active, even if it is paused."},
    {"save", save, METH_O, "save(path, /)\n--\n\nWrites the profile so far, also after stop()."},
    {"results", _PyCFunction_CAST(results), METH_VARARGS | METH_KEYWORDS,
     "results(*, reset=False)\n--\n\nA Result for each function, most time first. With reset, "
     "later results count from now."},
    {"census", census, METH_NOARGS, "census()\n--\n\nRecords what is alive now. Needs `live`."},
    {"mark", mark, METH_O, "mark(text, /)\n--\n\nPuts a mark in the trace, if there is one."},
    {"trace", trace, METH_O, "trace(enabled, /)\n--\n\nStops the trace, or starts it again."},
    {0},
};

static int add_new(PyObject *module, const char *name, PyObject *value) {
    int status = PyModule_AddObjectRef(module, name, value);
    Py_XDECREF(value);
    return status;
}

static int initialise(PyObject *module) {
    if (PyInterpreterState_Get() != PyInterpreterState_Main()) {
        vms_recording *active = vms_active();
        vms_note(active, 0, "The program used subinterpreters, whose code is not recorded.");
        vms_release(active);
        PyErr_SetString(PyExc_ImportError, "vmscope does not work in subinterpreters");
        return -1;
    }
    error_type = PyErr_NewExceptionWithDoc(
        "vmscope.Error", "The recording is not in a state that allows the request.",
        PyExc_RuntimeError, NULL);
    return PyModule_AddObjectRef(module, "Error", error_type) ||
                   add_new(module, "Result", results_make_type()) ||
                   PyModule_AddType(module, &region_type)
               ? -1
               : 0;
}

static PyModuleDef_Slot slots[] = {
    {Py_mod_exec, initialise},
#if PYTHON_FROM(12)
    /* Lets `initialise` be the one to refuse, in words that suit the user. */
    {Py_mod_multiple_interpreters, Py_MOD_PER_INTERPRETER_GIL_SUPPORTED},
#endif
#if FREE_THREADED
    /* Without this, importing the module would switch the global lock back on. */
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "vmscope._vmscope",
                                 .m_methods = functions, .m_slots = slots};

PyMODINIT_FUNC PyInit__vmscope(void) { return PyModuleDef_Init(&definition); }
