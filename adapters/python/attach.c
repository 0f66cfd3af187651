/* `vmscope attach` starts and stops the recording from a thread of its own. */
#include "../common/naps.h"
#include "control.h"
#include "session.h"
#include "visits.h"

static char refusal[256];

/* The vmscope package may be out of the process's reach, and must not appear in its sys.modules.
 * Starting from Python code also gives the session a frame to check its layouts against. */
static const char starter[] =
    "import sys\n"
    "standard = getattr(sys, '_stdlib_dir', None) or ''\n"
    "ends = 'site-packages', 'dist-packages'\n"
    "packages = [path for path in sys.path if isinstance(path, str) and path.endswith(ends)]\n"
    "jit = hasattr(sys, '_jit') and sys._jit.is_enabled()\n"
    "start('<vmscope>', standard, [standard, *packages], jit)\n";

static PyThreadState *enter_python(void) {
    PyThreadState *state = visits_prepare(VISITOR_FOR_ATTACH);
    if (state)
        PyEval_RestoreThread(state);
    return state;
}

static PyObject *start_session(PyObject *self, PyObject *arguments) {
    (void)self;
    start_request request = {0};
    if (!PyArg_ParseTuple(arguments, "UUO!p", &request.own_file, &request.standard_library,
                          &PyList_Type, &request.libraries, &request.jit_enabled))
        return NULL;
    if (control_start(&request) == VMS_OK)
        Py_RETURN_NONE;
    return PyErr_Occurred() ? NULL : PyErr_Format(PyExc_RuntimeError, "%s", vms_error());
}

static const char *describe_exception(void) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *text = value ? PyObject_Str(value) : NULL;
    const char *bytes = text ? PyUnicode_AsUTF8(text) : NULL;
    PyOS_snprintf(refusal, sizeof refusal, "%s", bytes && *bytes ? bytes : "out of memory");
    Py_XDECREF(text);
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
    return refusal;
}

static const char *start(void) {
    static PyMethodDef definition = {"start", start_session, METH_VARARGS, NULL};
    while (!Py_IsInitialized() && vms_attach_is_wanted())
        nap_ns(5L * NAP_MILLISECOND);
    PyThreadState *state = enter_python();
    if (!state)
        return "its Python is not running";
    PyObject *globals = Py_BuildValue("{sN}", "start", PyCFunction_New(&definition, NULL));
    PyObject *result = globals ? PyRun_String(starter, Py_file_input, globals, globals) : NULL;
    const char *reason = result ? NULL : describe_exception();
    Py_XDECREF(result);
    Py_XDECREF(globals);
    visits_leave(state);
    return reason;
}

/* The program may have ended this recording meanwhile, and begun one of its own. */
static void stop(void) {
    PyThreadState *state = enter_python();
    if (!state)
        return;
    if (session.features && vms_setting_of(session.recording, VMS_SETTING_UNDER_COMMAND))
        control_stop();
    visits_leave(state);
}

VMS_EXPORT vms_attach_entry vmscope_attach;

void vmscope_attach(const vms_channel *channel) { vms_attach_serve(channel, start, stop); }
