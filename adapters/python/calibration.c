#include "calibration.h"

#include "hooks.h"
#include "memory.h"
#include "own_work.h"
#include "session.h"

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
                             "loops = script_calls, native_calls, allocations\n";

/* Tuples of functions, by vms_cost. Python instruments each code object by itself, and the hooks
 * switch themselves off in the second copy. */
static PyObject *hooked_loops, *unhooked_loops;

static __thread py_thread *calibrating;

enum { FRAMES_NEEDED = 8 };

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

bool calibration_install(void) {
    if (!recording(VMS_RECORD_CALLS))
        return true;
    Py_XSETREF(hooked_loops, compile_loops(HOOKED_FILE));
    if (hooked_loops)
        Py_XSETREF(unhooked_loops, compile_loops(UNHOOKED_FILE));
    return hooked_loops && unhooked_loops;
}

/* Python turns the hooks off while one runs. In 3.11, that is all an unhooked loop needs. */
static bool run(PyObject *loop, PyObject *turns, bool hooked) {
    PyThreadState *state = current_state();
    bool leaves_hook = hooked || PYTHON_FROM(12);
    if (leaves_hook)
        PyThreadState_LeaveTracing(state);
    Py_INCREF(loop);
    PyObject *result = PyObject_CallOneArg(loop, turns);
    Py_DECREF(loop);
    if (leaves_hook)
        PyThreadState_EnterTracing(state);
    Py_XDECREF(result);
    return result != NULL;
}

bool calibration_loop(void *context, vms_thread *probe, vms_cost cost, uint32_t count) {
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

    if (probe) {
        thread->probe = probe;
        thread->muted = false;
    }
    thread->role = ROLE_HOOKED;
    bool ran = run(PyTuple_GET_ITEM(probe ? hooked_loops : unhooked_loops, cost), turns, probe);
    bool undisturbed = ran && thread->role == ROLE_HOOKED;
    memory_settle();
    if (!undisturbed)
        vms_unwind_to(probe, VMS_FRAME_BASE);
    threads_leave_calibration(thread);
    Py_DECREF(turns);
    return undisturbed;
}

/* The traceback must not show that the exception arrived in a calibration loop. */
static void drop_own_frames(void) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    while (traceback) {
        PyTracebackObject *entry = (PyTracebackObject *)traceback;
        PyCodeObject *code = PyFrame_GetCode(entry->tb_frame);
        code_role role = codes_of(code)->role;
        Py_DECREF(code);
        if (role != ROLE_HOOKED && role != ROLE_UNHOOKED)
            break;
        Py_SETREF(traceback, Py_XNewRef(entry->tb_next));
    }
    PyException_SetTraceback(value, traceback ? traceback : Py_None);
    PyErr_Restore(type, value, traceback);
}

/* A debugger would step into the loops, and a coverage tool would list them. */
static bool loops_can_run(const PyThreadState *state) {
    own_work work = own_work_begin();
    bool can_run = recording(VMS_RECORD_CALLS) && state->tracing == 1 &&
                   recursion_remaining(state) > FRAMES_NEEDED && !hooks_are_shared(state);
    own_work_end(work);
    return can_run;
}

bool calibrate(py_thread *thread) {
    if (thread->calibrating)
        return true;
    memory_settle();
    calibrating = loops_can_run(thread->state) ? thread : NULL;
    thread->calibrating = true;
    vms_calibrate(thread->own);
    thread->calibrating = false;
    calibrating = NULL;
    if (thread->end_requested)
        threads_end(thread);
    if (!PyErr_Occurred())
        return true;
    drop_own_frames();
    return false;
}
