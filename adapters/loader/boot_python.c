/* From 3.11, Python reads __PYVENV_LAUNCHER__ as it works out sys.path, whatever its options say.
 * It can run code by then, but not yet import from files. So the boot script is run from here, and
 * arranges to be called again later. All the functions used are in Python's stable ABI. */
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "boot.h"
#include "loader.h"

typedef struct py_object py_object;

typedef struct py_method {
    const char *name;
    py_object *(*function)(py_object *self, py_object *argument);
    int flags;
    const char *description;
} py_method;

enum { TAKES_ONE_ARGUMENT = 8, FILE_INPUT = 257 };

/* An address in Python. */
static _Atomic(const void *) python;

#define PYTHON(result, name, ...) ((result(*)(__VA_ARGS__))loader_symbol(python, #name))

static void release(py_object *object) { PYTHON(void, Py_DecRef, py_object *)(object); }

static py_object *report_missed(py_object *self, py_object *bytes) {
    (void)self;
    const char *reason = PYTHON(const char *, PyBytes_AsString, py_object *)(bytes);
    if (!reason)
        return NULL;
    loader_missed("%s", reason);
    return PYTHON(py_object *, Py_BuildValue, const char *, ...)("");
}

static void forget_failure(void) {
    PYTHON(void, PyErr_Clear, void)();
    loader_missed("vmscope's boot script for Python failed. Install vmscope again");
}

static int (*is_initialised)(void), (*call_soon)(int (*function)(void *), void *argument);

/* Python calls this between bytecodes. The first after it is initialised are the program's. */
static int start_once_initialised(void *start) {
    if (!is_initialised()) {
        call_soon(start_once_initialised, start);
        return 0;
    }
    py_object *result = PYTHON(py_object *, PyObject_CallNoArgs, py_object *)(start);
    if (!result)
        forget_failure();
    release(result);
    release(start);
    return 0;
}

static py_object *start_later(py_object *self, py_object *start) {
    (void)self;
    is_initialised = loader_symbol(python, "Py_IsInitialized");
    call_soon = loader_symbol(python, "Py_AddPendingCall");
    PYTHON(void, Py_IncRef, py_object *)(start);
    call_soon(start_once_initialised, start);
    return PYTHON(py_object *, Py_BuildValue, const char *, ...)("");
}

static py_object *make_function(py_method *method) {
    return PYTHON(py_object *, PyCFunction_NewEx, py_method *, void *, void *)(method, NULL, NULL);
}

static py_object *call_boot(py_object *globals, const char *path) {
    static py_method missed = {"report_missed", report_missed, TAKES_ONE_ARGUMENT, NULL};
    static py_method later = {"start_later", start_later, TAKES_ONE_ARGUMENT, NULL};
    py_object *boot =
        PYTHON(py_object *, PyDict_GetItemString, py_object *, const char *)(globals, "boot");
    if (!boot)
        return NULL;
    return PYTHON(py_object *, PyObject_CallFunction, py_object *, const char *,
                  ...)(boot, "yNN", path, make_function(&missed), make_function(&later));
}

static char *read_text(const char *path) {
    FILE *file = fopen(path, "re");
    char *text = NULL;
    if (file && getdelim(&text, &(size_t){0}, '\0', file) < 0) {
        free(text);
        text = NULL;
    }
    if (file)
        fclose(file);
    return text;
}

static void run_script(const char *path) {
    char *source = read_text(path);
    py_object *code = source ? PYTHON(py_object *, Py_CompileString, const char *, const char *,
                                      int)(source, path, FILE_INPUT)
                             : NULL;
    free(source);
    py_object *globals = code ? PYTHON(py_object *, Py_BuildValue, const char *,
                                       ...)("{ss}", "__name__", "vmscope.boot")
                              : NULL;
    py_object *defined = globals ? PYTHON(py_object *, PyEval_EvalCode, py_object *, py_object *,
                                          py_object *)(code, globals, globals)
                                 : NULL;
    py_object *result = defined ? call_boot(globals, path) : NULL;
    if (!result)
        forget_failure();
    release(result);
    release(defined);
    release(globals);
    release(code);
}

const char *boot_python(const char *name, const char *value, const void *caller) {
    (void)name;
    loader_runtime runtime;
    char path[PATH_MAX];
    if (loader_object_defines(caller, "Py_Version") &&
        loader_identify_as(LOADER_PYTHON, caller, &runtime) && loader_open_adapter(&runtime) &&
        loader_find_script("python/boot/start.py", path)) {
        python = caller;
        run_script(path);
    }
    return value;
}

const char *boot_old_python(const char *name, const char *value, const void *caller) {
    (void)name;
    static atomic_bool examined;
    loader_runtime runtime;
    if (!examined && loader_object_defines(caller, "Py_GetVersion") &&
        !atomic_exchange(&examined, true) && loader_identify_as(LOADER_PYTHON, caller, &runtime) &&
        runtime.oldest)
        loader_open_adapter(&runtime);
    return value;
}
