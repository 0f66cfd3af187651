#include "setprofile.h"

#include "patch.h"
#include "session.h"
#include "threads.h"

static builtin setprofile;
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

void setprofile_install(Py_tracefunc own_function) {
    static const patch replacement = {"sys",           NULL,       "setprofile", METH_O,
                                      {on_setprofile}, &setprofile};
    own = own_function;
    patch_apply(&replacement, 1);
}
