/* Call hooks for Python 3.12 and later. */
#include "hooks.h"
#include "newest.h"

#if PYTHON_FROM(12)

#include "calibration.h"
#include "callback.h"
#include "calls.h"
#include "classes.h"
#include "patch.h"
#include "session.h"
#include "setprofile.h"
#include "stack.h"

enum { TOOL_IDS = 6, NO_TOOL = -1 };

static PyObject *monitoring, *disable;
static int tool = NO_TOOL;
static long wanted;
static _Atomic bool disabled_program_code;

/* Every event's arguments start with the code and the instruction's offset. None is immortal,
 * so it is returned without a new reference. */
#define CALLBACK(name)                                                                             \
    static PyObject *name(PyObject *self __attribute__((unused)), PyObject *const *arguments,      \
                          size_t count __attribute__((unused)),                                    \
                          PyObject *keywords __attribute__((unused)))

static inline py_thread *thread_of_event(PyThreadState *state, PyObject *const *arguments) {
    newest_report_except(arguments[1]);
    return threads_current(state);
}

static PyObject *stop_reporting(void) {
    if (!recording(VMS_RECORD_CALLS))
        disabled_program_code = true;
    return Py_NewRef(disable);
}

CALLBACK(on_start) {
    PyThreadState *state = current_state();
    py_thread *thread = thread_of_event(state, arguments);
    if (VMS_UNLIKELY(!thread))
        return Py_None;
    if (VMS_UNLIKELY(!calls_enter(thread, current_frame(state), FRAME_STARTS)))
        return stop_reporting();
    return calibrate_if_due(thread) ? Py_None : NULL;
}

CALLBACK(on_resume) {
    PyThreadState *state = current_state();
    py_thread *thread = thread_of_event(state, arguments);
    if (VMS_UNLIKELY(!thread))
        return Py_None;
    calls_enter(thread, current_frame(state), FRAME_RESUMES);
    return Py_None;
}

static inline bool leave(PyObject *const *arguments, frame_event event) {
    PyThreadState *state = current_state();
    py_thread *thread = thread_of_event(state, arguments);
    return VMS_UNLIKELY(!thread) || calls_leave(thread, current_frame(state), event);
}

CALLBACK(on_return) { return leave(arguments, FRAME_RETURNS) ? Py_None : stop_reporting(); }

CALLBACK(on_yield) {
    leave(arguments, FRAME_YIELDS);
    return Py_None;
}

CALLBACK(on_unwind) {
    leave(arguments, FRAME_RAISES);
    return Py_None;
}

CALLBACK(on_call) {
    PyThreadState *state = current_state();
    py_thread *thread = thread_of_event(state, arguments);
    if (VMS_UNLIKELY(!thread))
        return Py_None;
    bool is_wanted = calls_native(thread, current_frame(state), arguments[2], arguments[3]);
    return is_wanted ? Py_None : stop_reporting();
}

static inline PyObject *leave_native(PyObject *const *arguments, frame_event event) {
    PyThreadState *state = current_state();
    py_thread *thread = thread_of_event(state, arguments);
    if (VMS_LIKELY(thread))
        calls_native_end(thread, current_frame(state), event);
    return Py_None;
}

CALLBACK(on_native_return) { return leave_native(arguments, FRAME_RETURNS); }
CALLBACK(on_native_raise) { return leave_native(arguments, FRAME_RAISES); }

/* Python announces an exception again in each frame that it passes, where it has a traceback. */
CALLBACK(on_raise) {
    py_thread *thread = thread_of_event(current_state(), arguments);
    PyObject *exception = arguments[2];
    if (!thread || !PyExceptionInstance_Check(exception))
        return Py_None;
    PyObject *traceback = ((PyBaseExceptionObject *)exception)->traceback;
    if (!traceback || !PyTraceBack_Check(traceback) || !((PyTracebackObject *)traceback)->tb_next)
        vms_trace_failure(thread->target, classes_label(Py_TYPE(exception)));
    return Py_None;
}

CALLBACK(on_jump) {
    py_thread *thread = thread_of_event(current_state(), arguments);
    const code_record *record = codes_of(current_frame(current_state()));
    if (record->role != ROLE_PROGRAM)
        return stop_reporting();
    long from = PyLong_AsLong(arguments[1]), to = PyLong_AsLong(arguments[2]);
    if (thread)
        vms_trace_jump(thread->target, code_line(record, to / 2), to <= from);
    return Py_None;
}

static struct {
    const char *name;
    vms_features needed_by;
    vectorcallfunc call;
} const events[] = {
    {"PY_START", VMS_RECORD_CALLS | VMS_RECORD_TYPES, on_start},
    {"PY_RESUME", VMS_RECORD_CALLS, on_resume},
    {"PY_THROW", VMS_RECORD_CALLS, on_resume},
    {"PY_RETURN", VMS_RECORD_CALLS, on_return},
    {"PY_YIELD", VMS_RECORD_CALLS, on_yield},
    {"PY_UNWIND", VMS_RECORD_CALLS, on_unwind},
    {"CALL", VMS_RECORD_CALLS, on_call},
    {"C_RETURN", VMS_RECORD_CALLS, on_native_return},
    {"C_RAISE", VMS_RECORD_CALLS, on_native_raise},
    {"RAISE", VMS_RECORD_TRACE, on_raise},
    {"JUMP", VMS_RECORD_TRACE, on_jump},
};

static bool succeeded(PyObject *result) {
    Py_XDECREF(result);
    return result != NULL;
}

/* Returns the event's flag, or -1 with an exception set. */
static long register_callback(const char *name, vectorcallfunc call) {
    PyObject *flags = PyObject_GetAttrString(monitoring, "events");
    PyObject *flag = flags ? PyObject_GetAttrString(flags, name) : NULL;
    PyObject *object = flag ? callback_new(call) : NULL;
    long value = -1;
    if (object &&
        succeeded(PyObject_CallMethod(monitoring, "register_callback", "iOO", tool, flag, object)))
        value = PyLong_AsLong(flag);
    Py_XDECREF(object);
    Py_XDECREF(flag);
    Py_XDECREF(flags);
    return value;
}

/* The other ids are those of debuggers, coverage tools, cProfile and optimisers. */
static bool claim_tool(void) {
    for (tool = 4; tool >= 3; tool--) {
        if (succeeded(PyObject_CallMethod(monitoring, "use_tool_id", "is", tool, "vmscope")))
            return true;
        PyErr_Clear();
    }
    tool = NO_TOOL;
    PyErr_SetString(PyExc_RuntimeError, "other tools hold the sys.monitoring ids 3 and 4");
    return false;
}

static bool can_trace_jumps(void) {
    if (PYTHON_FROM(13) || !recording(VMS_RECORD_ALLOC))
        return true;
    vms_note(session.recording, VMS_RECORD_TRACE,
             "Jumps are left out, because Python 3.12 allocates to announce them, and those "
             "allocations could not be told from the program's.");
    return false;
}

bool hooks_install(void) {
    detour_update();
    if (!recording(VMS_RECORD_CALLS | VMS_RECORD_TYPES))
        return true;
    setprofile_install(NULL);
    monitoring = import_from("sys", "monitoring");
    disable = monitoring ? PyObject_GetAttrString(monitoring, "DISABLE") : NULL;
    if (!disable || !claim_tool())
        return false;

    wanted = 0;
    for (size_t i = 0; i < Py_ARRAY_LENGTH(events) && wanted >= 0; i++)
        if (recording(events[i].needed_by) && (events[i].call != on_jump || can_trace_jumps()))
            wanted |= register_callback(events[i].name, events[i].call);
    if (wanted < 0 || (disabled_program_code &&
                       !succeeded(PyObject_CallMethod(monitoring, "restart_events", NULL))))
        return false;
    disabled_program_code = false;
    return succeeded(PyObject_CallMethod(monitoring, "set_events", "il", tool, wanted));
}

static void report_freed_tool(void) {
    PyErr_Clear();
    vms_note(session.recording, VMS_RECORD_CALLS,
             "The program freed vmscope's sys.monitoring id, so calls may be missing.");
}

void hooks_follow_rest(void) {
    if (tool != NO_TOOL && !succeeded(PyObject_CallMethod(monitoring, "set_events", "il", tool,
                                                          session.is_resting ? 0 : wanted)))
        report_freed_tool();
}

static bool set_local_events(PyCodeObject *code, long flags) {
    return succeeded(PyObject_CallMethod(monitoring, "set_local_events", "iOl", tool, code, flags));
}

/* Python instruments other code only when a frame of it starts or resumes, which these will not do.
 * A change to a code object's own events makes it do so at once. */
void hooks_reach_frames(const py_frame *innermost) {
    const long py_start = 1;
    for (const py_frame *frame = innermost; frame && tool != NO_TOOL; frame = frame->previous)
        if (!frame_is_shim(frame) && codes_of(frame)->role == ROLE_PROGRAM &&
            !(set_local_events(frame_code(frame), py_start) &&
              set_local_events(frame_code(frame), 0)))
            PyErr_Clear();
}

void hooks_uninstall(void) {
    if (tool == NO_TOOL)
        return;
    if (!succeeded(PyObject_CallMethod(monitoring, "set_events", "ii", tool, 0)) ||
        !succeeded(PyObject_CallMethod(monitoring, "free_tool_id", "i", tool)))
        report_freed_tool();
    tool = NO_TOOL;
}

void hooks_attach(py_thread *thread, bool is_new) {
    if (is_new && hooked(VMS_RECORD_CALLS))
        stack_rebuild(thread);
}

bool hooks_are_missing(const PyThreadState *state) {
    (void)state;
    return false;
}

bool hooks_are_shared(const PyThreadState *state) {
    bool shared = state->c_tracefunc || state->c_profilefunc;
    for (int other = 0; other < TOOL_IDS && !shared; other++) {
        PyObject *name = PyObject_CallMethod(monitoring, "get_tool", "i", other);
        shared = other != tool && name != Py_None;
        Py_XDECREF(name);
    }
    return shared;
}

#endif
