#include "setprofile.h"

#include "patch.h"
#include "session.h"
#include "threads.h"

static builtin setprofile, disable_cprofile;
static Py_tracefunc own;
static Py_tracefunc call_programs_function; /* The interpreter's, the same on every thread. */

static int skip_first_return(PyObject *function, PyFrameObject *frame, int what, PyObject *value) {
    current_state()->c_profilefunc = call_programs_function;
    return what == PyTrace_C_RETURN ? 0 : call_programs_function(function, frame, what, value);
}

/* Because of the adapter's hooks, a new profile function would be told of the return from
 * sys.setprofile, whose call it never saw. The profile module fails an assertion on that. */
static PyObject *on_setprofile(PyObject *module, PyObject *function) {
    PyThreadState *state = current_state();
    bool had_none = state->c_profilefunc == own;
    PyObject *result = setprofile.plain(module, function);
    if (!result || !in_main_interpreter(state) || !recording(VMS_RECORD_CALLS | VMS_RECORD_TYPES))
        return result;
    if (had_none && state->c_profilefunc) {
        call_programs_function = state->c_profilefunc;
        state->c_profilefunc = skip_first_return;
    }
    if (own)
        threads_scan();
    return result;
}

bool setprofile_is_own(const PyThreadState *state) { return state->c_profilefunc == own; }

/* The first scan reports the conflict. */
static PyObject *on_disable_cprofile(PyObject *profiler, PyObject *unused) {
    bool is_watched = in_main_interpreter(current_state());
    if (is_watched)
        threads_scan();
    PyObject *result = disable_cprofile.plain(profiler, unused);
    if (is_watched)
        threads_scan();
    return result;
}

void setprofile_watch_class(const PyTypeObject *type) {
    static const patch replacement = {
        .name = "disable",
        .convention = METH_NOARGS,
        .replacement = {on_disable_cprofile},
        .original = &disable_cprofile,
    };
    for (; type; type = type->tp_base)
        if (!strcmp(type->tp_name, "_lsprof.Profiler"))
            patch_apply_to(type->tp_methods, &replacement);
}

void setprofile_install(Py_tracefunc own_function) {
    static const patch replacement = {"sys",           NULL,       "setprofile", METH_O,
                                      {on_setprofile}, &setprofile};
    own = own_function;
    patch_apply(&replacement, 1);
}
