/* Importing this module sets a hook that does nothing, for the events that `calls` needs. */
#include <Python.h>

#if PY_MINOR_VERSION >= 12

static PyObject *ignore(PyObject *self, PyObject *const *arguments, size_t count, PyObject *names) {
    (void)self, (void)arguments, (void)count, (void)names;
    return Py_None;
}

static int install(PyObject *module) {
    static PyMethodDef definition = {"ignore", _PyCFunction_CAST(ignore), METH_FASTCALL, NULL};
    PyObject *hook = PyCFunction_New(&definition, NULL);
    if (PyModule_AddObject(module, "ignore", hook))
        return -1;
    ((PyCFunctionObject *)hook)->vectorcall = ignore;
    const char *source = "from sys import monitoring as m\n"
                         "m.use_tool_id(4, 'empty')\n"
                         "names = 'PY_START PY_RESUME PY_THROW PY_RETURN PY_YIELD PY_UNWIND'\n"
                         "for name in (names + ' C_RETURN C_RAISE CALL').split():\n"
                         "    m.register_callback(4, getattr(m.events, name), ignore)\n"
                         "m.set_events(4, sum(getattr(m.events, name) for name in names.split())\n"
                         "                + m.events.CALL)\n";
    PyObject *globals = PyModule_GetDict(module);
    PyObject *result = PyRun_String(source, Py_file_input, globals, globals);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

#else

static int ignore(PyObject *self, PyFrameObject *frame, int what, PyObject *argument) {
    (void)self, (void)frame, (void)what, (void)argument;
    return 0;
}

static int install(PyObject *module) {
    (void)module;
    PyEval_SetProfile(ignore, NULL);
    return 0;
}

#endif

static PyModuleDef_Slot slots[] = {{Py_mod_exec, install}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "empty_hook", .m_slots = slots};

PyMODINIT_FUNC PyInit_empty_hook(void) { return PyModuleDef_Init(&definition); }
