/* Call hooks for Python 3.11. Each thread has one profile function, which the program can take. */
#include "hooks.h"
#include "newest.h"

#if !PYTHON_FROM(12)

#include "calls.h"
#include "classes.h"
#include "indirect_calls.h"
#include "session.h"
#include "setprofile.h"
#include "stack.h"

static bool needed(void) { return hooked(VMS_RECORD_CALLS | VMS_RECORD_TYPES); }

/* The exception is hidden from the hook, so a failure has no name. */
static void note_failure(py_thread *thread) {
    if (recording(VMS_RECORD_TRACE))
        vms_trace_failure(thread->target, 0);
}

static int on_event(PyObject *unused, PyFrameObject *object, int what, PyObject *argument) {
    (void)unused;
    /* Python makes a bound method just to show it to this hook. */
    newest_report_except(what == PyTrace_C_CALL && Py_REFCNT(argument) == 1 ? argument : NULL);
    py_thread *thread = threads_known(current_state());
    if (VMS_UNLIKELY(!thread))
        return 0;
    py_frame *frame = object->f_frame;
    switch (what) {
    case PyTrace_CALL:
        if (frame_position(frame) == frame_code(frame)->_co_firsttraceable)
            calls_enter(thread, frame, FRAME_STARTS);
        else
            calls_enter(thread, frame, FRAME_RESUMES);
        break;
    case PyTrace_RETURN:
        if (VMS_LIKELY(argument)) {
            calls_leave(thread, frame,
                        frame_opcode(frame) == YIELD_VALUE ? FRAME_YIELDS : FRAME_RETURNS);
        } else {
            note_failure(thread);
            calls_leave(thread, frame, FRAME_RAISES);
        }
        break;
    case PyTrace_C_CALL:
        calls_native(thread, frame, argument, NULL);
        break;
    case PyTrace_C_EXCEPTION:
        note_failure(thread);
        calls_native_end(thread, frame, FRAME_RAISES);
        break;
    default:
        calls_native_end(thread, frame, FRAME_RETURNS);
        break;
    }
    return 0;
}

static void report_conflict(void) {
    vms_note(session.recording, VMS_RECORD_CALLS,
             "The program set a profile function of its own, as cProfile does, and Python 3.11 has "
             "one for each thread. Calls made meanwhile are missing.");
}

/* PyEval_SetProfile would run the program's audit hooks, in the middle of a scan. Leaving the
 * tracing state makes the thread's interpreter loop notice the change. */
static void set_profile_function(PyThreadState *state, Py_tracefunc function) {
    state->c_profilefunc = function;
    PyThreadState_EnterTracing(state);
    PyThreadState_LeaveTracing(state);
}

void hooks_attach(py_thread *thread, bool is_new) {
    (void)is_new;
    PyThreadState *state = thread->state;
    if (!needed() || state->c_profilefunc == on_event)
        return;
    if (state->c_profilefunc) {
        report_conflict();
        return;
    }
    set_profile_function(state, on_event);
    if (recording(VMS_RECORD_CALLS))
        stack_rebuild(thread);
}

bool hooks_are_missing(const PyThreadState *state) { return needed() && !state->c_profilefunc; }

bool hooks_install(void) {
    detour_update();
    if (needed())
        setprofile_install(on_event);
    if (recording(VMS_RECORD_CALLS))
        indirect_calls_install();
    return true;
}

void hooks_follow_rest(void) {
    for (PyThreadState *state = PyInterpreterState_ThreadHead(session.interpreter); state;
         state = PyThreadState_Next(state)) {
        if (!needed() && state->c_profilefunc == on_event)
            set_profile_function(state, NULL);
        else if (needed() && !state->c_profilefunc && threads_find(state))
            set_profile_function(state, on_event);
    }
}

void hooks_reach_frames(const py_frame *innermost) { (void)innermost; }

void hooks_uninstall(void) {
    for (PyThreadState *state = PyInterpreterState_ThreadHead(session.interpreter);
         state && needed(); state = PyThreadState_Next(state)) {
        if (state->c_profilefunc == on_event)
            set_profile_function(state, NULL);
        else if (threads_find(state))
            report_conflict();
    }
}

#endif
