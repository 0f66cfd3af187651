#include "imports.h"

#include "asyncio_tasks.h"
#include "attributes.h"
#include "frameworks.h"
#include "greenlets.h"
#include "own_work.h"
#include "patch.h"
#include "session.h"
#include "thread_jobs.h"

static builtin builtins_exec;

static const struct {
    const char *module;
    void (*hook)(PyObject *globals);
} watched[] = {
    {"asyncio.tasks", asyncio_tasks_hook},
    {"contextvars", thread_jobs_hook},
    {"greenlet", greenlets_hook},
};

static void hook_module(PyObject *globals) {
    own_work work = own_work_begin();
    PyObject *name = item_of(globals, NAME("__name__"));
    if (name && PyUnicode_Check(name)) {
        for (size_t i = 0; i < Py_ARRAY_LENGTH(watched); i++)
            if (!PyUnicode_CompareWithASCIIString(name, watched[i].module))
                watched[i].hook(globals);
        frameworks_hook(name, globals);
    }
    own_work_end(work);
}

/* Every loader runs a module's code with exec. A finder in sys.meta_path would be in the program's
 * sight, and in its tracebacks. */
static PyObject *on_exec(PyObject *module, PyObject *const *arguments, Py_ssize_t count,
                         PyObject *names) {
    PyObject *result = builtins_exec.fast_keywords(module, arguments, count, names);
    if (result && count == 2 && PyCode_Check(arguments[0]) && session_is_here())
        hook_module(arguments[1]);
    return result;
}

void imports_install(void) {
    static const patch exec = {
        "builtins", NULL, "exec", METH_FAST_KEYWORDS, {.fast_keywords = on_exec}, &builtins_exec};
    patch_apply(&exec, 1);
    PyObject *modules = PyDict_Values(PyImport_GetModuleDict());
    for (Py_ssize_t i = 0; modules && i < PyList_GET_SIZE(modules); i++)
        if (PyModule_Check(PyList_GET_ITEM(modules, i)))
            hook_module(PyModule_GetDict(PyList_GET_ITEM(modules, i)));
    Py_XDECREF(modules);
    PyErr_Clear();
}
