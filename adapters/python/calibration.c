#include "calibration.h"

#include "hooks.h"
#include "newest.h"
#include "own_work.h"
#include "session.h"

#if PYTHON_FROM(12)

static const char source[] = "def empty():\n"
                             "    pass\n"
                             "def script_calls(turns):\n"
                             "    for _ in turns:\n"
                             "        empty()\n"
                             "def native_calls(turns, native=callable):\n"
                             "    for _ in turns:\n"
                             "        native(None)\n"
                             "def allocations(turns, half=b'12345678'):\n"
                             "    for _ in turns:\n"
                             "        half + half\n"
                             "loops = script_calls, native_calls, allocations, empty\n";

/* Tuples of functions: the loops by vms_cost, then the one that they call. Python instruments each
 * code object by itself, and the hooks switch themselves off in the second copy. */
static PyObject *hooked_loops, *unhooked_loops;

static __thread py_thread *calibrating;

enum { FRAMES_NEEDED = 8, FIRST_ROUNDS = 3 };

static PyObject *compile_loops(const char *file) {
    PyObject *code = Py_CompileString(source, file, Py_file_input);
    PyObject *globals = code ? PyDict_New() : NULL;
    PyObject *result = globals ? PyEval_EvalCode(code, globals, globals) : NULL;
    PyObject *loops = result ? PyMapping_GetItemString(globals, "loops") : NULL;
    Py_XDECREF(result);
    Py_XDECREF(globals);
    Py_XDECREF(code);
    return loops;
}

/* The loops are kept for later recordings. They are cycles, which would wait for a collection. */
bool calibration_install(void) {
    if (!recording(VMS_RECORD_CALLS) || unhooked_loops)
        return true;
    Py_XSETREF(hooked_loops, compile_loops(HOOKED_FILE));
    if (hooked_loops)
        Py_XSETREF(unhooked_loops, compile_loops(UNHOOKED_FILE));
    return hooked_loops && unhooked_loops;
}

/* Python turns the hooks off while one of them runs, and the loop is run from inside one. */
static bool run(PyObject *loop, PyObject *turns) {
    PyThreadState *state = current_state();
    PyThreadState_LeaveTracing(state);
    Py_INCREF(loop);
    PyObject *result = PyObject_CallOneArg(loop, turns);
    Py_DECREF(loop);
    PyThreadState_EnterTracing(state);
    Py_XDECREF(result);
    return result != NULL;
}

bool calibration_loop(void *context, vms_thread *trial, vms_cost cost, uint32_t count) {
    (void)context;
    py_thread *thread = calibrating;
    if (!thread || thread->end_requested || PyErr_Occurred() || cost > VMS_COST_ALLOCATION)
        return false;
    thread->muted = true;
    PyObject *turns = PyBytes_FromStringAndSize(NULL, count);
    if (!turns) {
        PyErr_Clear();
        threads_leave_calibration(thread);
        return false;
    }
    memset(PyBytes_AS_STRING(turns), 0, count);

    if (trial) {
        thread->target = trial;
        thread->muted = false;
    }
    thread->role = ROLE_HOOKED;
    bool ran = run(PyTuple_GET_ITEM(trial ? hooked_loops : unhooked_loops, cost), turns);
    /* If none of the program's code has run, such an exception is the loop's own and not an
     * interrupt. */
    if (!ran && thread->role == ROLE_HOOKED &&
        (PyErr_ExceptionMatches(PyExc_RecursionError) || PyErr_ExceptionMatches(PyExc_MemoryError)))
        PyErr_Clear();
    bool undisturbed = ran && thread->role == ROLE_HOOKED;
    newest_report();
    if (!undisturbed)
        vms_unwind_to(trial, VMS_FRAME_BASE);
    threads_leave_calibration(thread);
    Py_DECREF(turns);
    return undisturbed;
}

/* A debugger would step into the loops, and a coverage tool would list them. */
static bool loops_can_run(const PyThreadState *state) {
    own_work work = own_work_begin();
    bool can_run = recording(VMS_RECORD_CALLS) && state->tracing == 1 &&
                   state->py_recursion_remaining > FRAMES_NEEDED && !hooks_are_shared(state);
    own_work_end(work);
    return can_run;
}

bool calibrate(py_thread *thread) {
    if (thread->calibrating)
        return true;
    newest_report();
    calibrating = loops_can_run(thread->state) ? thread : NULL;
    thread->calibrating = true;
    vms_calibrate(thread->own);
    thread->calibrating = false;
    calibrating = NULL;
    if (thread->end_requested)
        threads_end(thread);
    return !PyErr_Occurred();
}

/* Python leaves a frame that has yet to begin out of tracebacks, and out of the stack that a signal
 * handler or another thread can ask for. It also instruments nothing before a function's beginning,
 * so each has to run once first.
 *
 * They begin at their last instruction. Python 3.12 would never finish instrumenting code that has
 * no beginning, and does that again whenever any tool changes its events. */
static bool hide(PyObject *functions) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(functions); i++) {
        PyObject *function = PyTuple_GET_ITEM(functions, i);
        PyCodeObject *code = (PyCodeObject *)PyFunction_GET_CODE(function);
        PyObject *result = PyObject_CallFunction(function, code->co_argcount ? "y" : NULL, "");
        if (!result)
            return false;
        Py_DECREF(result);
        code->_co_firsttraceable = (int)Py_SIZE(code) - 1;
    }
    return true;
}

bool calibration_begin(void) {
    if (!recording(VMS_RECORD_CALLS))
        return true;
    if (!hide(hooked_loops) || !hide(unhooked_loops))
        return false;
    PyThreadState *state = current_state();
    bool undisturbed = true;
    PyThreadState_EnterTracing(state);
    for (int round = 0; round < FIRST_ROUNDS && undisturbed; round++) {
        py_thread *thread = threads_known(state);
        undisturbed = !thread || calibrate(thread);
    }
    PyThreadState_LeaveTracing(state);
    return undisturbed;
}

#else

bool calibration_install(void) { return true; }
bool calibration_begin(void) { return true; }

#endif
