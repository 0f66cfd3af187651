#include "control.h"

#include "arguments.h"
#include "asyncio_tasks.h"
#include "blocks.h"
#include "calibration.h"
#include "classes.h"
#include "collector.h"
#include "data_stack.h"
#include "early_frames.h"
#include "generators.h"
#include "global_lock.h"
#include "greenlets.h"
#include "heap.h"
#include "holders.h"
#include "hooks.h"
#include "imports.h"
#include "locks.h"
#include "memory.h"
#include "object_tracer.h"
#include "patch.h"
#include "pauses.h"
#include "process.h"
#include "requests.h"
#include "specialisation.h"
#include "tasks.h"
#include "thread_starts.h"
#include "throws.h"
#include "walker.h"
#include "world.h"

static bool layout_is_known(void) {
    PyFrameObject *object = PyEval_GetFrame();
    if (!object)
        return true;
    const py_frame *frame = current_frame(current_state());
    PyCodeObject *code = PyFrame_GetCode(object);
    Py_DECREF(code);
    return frame && frame_code(frame) == code &&
           2 * frame_position(frame) == PyFrame_GetLasti(object);
}

/* A sandbox may forbid the system call. */
static bool can_read_safely(void) {
    int original = 1, copy = 0;
    return vms_read(&copy, &original, sizeof copy) && copy == original;
}

static void on_flush(void *context) {
    heap_publish(context);
    holders_request_if_due();
    pauses_announce();
}

/* A thread of Python's follows its own pause or resume at once. */
static void on_pause(void *context, bool paused) {
    (void)context, (void)paused;
    if (!PyGILState_GetThisThreadState())
        pauses_announce();
}

static vms_status start_recorder(const start_request *request, vms_recording **started) {
    const vms_options *options = request->options;
    char runtime[64];
    const char *version = Py_GetVersion();
    PyOS_snprintf(runtime, sizeof runtime, "Python %.*s%s", (int)strcspn(version, " "), version,
                  FREE_THREADED ? ", free-threaded" : "");

    bool jit = request->jit_enabled;
    vms_features sampled = can_read_safely() ? VMS_RECORD_SAMPLES | VMS_RECORD_JIT : 0;
    vms_features supported = (VMS_RECORD_ALL & ~(VMS_RECORD_SAMPLES | VMS_RECORD_JIT)) | sampled;
    vms_features defaults = VMS_RECORD_SAMPLES | VMS_RECORD_GC | VMS_RECORD_LOCKS;
    if (!sampled)
        defaults |= VMS_RECORD_CALLS;

    vms_host host = {
        .size = sizeof host,
        .runtime = runtime,
        .supported = supported,
        .defaults = defaults & supported,
        .flags = VMS_HOST_SHORT_LIVED | (options ? VMS_HOST_GUEST : VMS_HOST_INJECTED) |
                 (jit && PYTHON_FROM(14) ? VMS_HOST_TIERS : 0) |
                 (PY_MINOR_VERSION == 13 ? 0 : VMS_HOST_CALLS_DISTORT),
#if PYTHON_FROM(12)
        .calibration_loop = calibration_loop,
#endif
        .on_pause = on_pause,
        .on_flush = on_flush,
        .walk_stack = sampled ? walker_walk : NULL,
        .name_stack = sampled ? walker_name : NULL,
        .interpreter_address = (uintptr_t)PyEval_EvalCode,
        .frame_size = sizeof(walked_frame),
        .global_lock_holder = global_lock_holder,
    };
    return vms_start(&host, options, started);
}

static void describe(const start_request *request) {
    PyObject *libraries = request->libraries;
    static char folder[TEXT_SIZE];
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(libraries); i++) {
        PyObject *item = PyList_GET_ITEM(libraries, i);
        if (PyUnicode_Check(item) && text_read(folder, item, read_directly))
            vms_meta(session.recording, "library", folder);
    }
    if (request->jit_enabled && recording(VMS_RECORD_CALLS))
        vms_note(session.recording, VMS_RECORD_CALLS,
                 "Python's JIT compiler cannot compile across the call hooks. Record samples "
                 "without calls to see the program as it normally runs.");
    if (request->jit_enabled && !PYTHON_FROM(14) && recording(VMS_RECORD_SAMPLES))
        vms_note(session.recording, VMS_RECORD_SAMPLES,
                 "The JIT compiler is on, but Python 3.13 does not show when compiled code runs.");
}

static PyObject *stop_at_exit(PyObject *self, PyObject *unused) {
    (void)self, (void)unused;
    if (session.features)
        control_stop();
    Py_RETURN_NONE;
}

/* The last census has to come before the modules are torn down. Handlers run newest first, so
 * those that the program registers later are recorded. */
static bool register_exit_handler(void) {
    static PyMethodDef definition = {"stop_vmscope", stop_at_exit, METH_NOARGS, NULL};
    static PyObject *handler;
    if (!handler && !(handler = PyCFunction_New(&definition, NULL)))
        return false;
    PyObject *atexit = PyImport_ImportModule("atexit");
    PyObject *removed = atexit ? PyObject_CallMethod(atexit, "unregister", "O", handler) : NULL;
    PyObject *added = removed ? PyObject_CallMethod(atexit, "register", "O", handler) : NULL;
    bool registered = added != NULL;
    Py_XDECREF(added);
    Py_XDECREF(removed);
    Py_XDECREF(atexit);
    return registered;
}

/* Whatever runs Python code comes before the threads are attached, so that it is not recorded. */
static bool install(void) {
    process_install(control_stop);
    locks_install();
    global_lock_install();
    heap_install();
    walker_install();
    specialisation_install();
    imports_install();
    throws_install();
    if (!register_exit_handler() || !calibration_install() || !collector_install() ||
        !hooks_install())
        return false;
    thread_starts_install();
    threads_scan();
    asyncio_tasks_adopt();
    /* A recording that starts paused has no objects whose frees must be seen. */
    bool rests = vms_hooks_may_rest(session.recording);
    if (!rests)
        memory_install();
    blocks_install();
    if (!calibration_begin())
        return false;
    pauses_start(rests);
    return true;
}

static void on_code_death(PyCodeObject *code, code_record *record) {
    specialisation_report(code, record);
    arguments_release(record);
}

static const thread_listener parts_of_a_thread = {.origin_of = thread_starts_origin,
                                                  .before_switch = newest_report,
                                                  .on_scan = hooks_attach,
                                                  .after_last_frame = tasks_abandon};

static const memory_tracer object_tracer = {
    .start = object_tracer_start, .keep = object_tracer_keep, .stop = object_tracer_stop};

static const coroutine_listener parts_of_a_coroutine = {.begin_turn = asyncio_tasks_begin_turn,
                                                        .end_turn = asyncio_tasks_end_turn,
                                                        .before_throw = throws_begin,
                                                        .after_throw = throws_end};

static vms_status start(const start_request *request) {
    if (!layout_is_known()) {
        PyErr_SetString(PyExc_RuntimeError,
                        "this Python's frames differ from those that the adapter was built for. "
                        "Build one for it with vmscope build-adapter");
        return VMS_UNSUPPORTED;
    }
    vms_recording *started;
    vms_status status = start_recorder(request, &started);
    if (status != VMS_OK)
        return status;

    world_stop();
    threads_init(&parts_of_a_thread);
    memory_init(&object_tracer);
    coroutines_init(&parts_of_a_coroutine);
    vms_recording *previous = session.recording;
    session.recording = started;
    session.features = vms_setting_of(started, VMS_SETTING_FEATURES);
    session.interpreter = PyInterpreterState_Main();
    session.jit_enabled = request->jit_enabled;
    codes_install(request->own_file, request->standard_library, on_code_death);
    classes_install();
    data_stack_install();
    world_resume();
    vms_release(previous);
    describe(request);
    if (install())
        return VMS_OK;

    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    control_stop();
    PyErr_Restore(type, value, traceback);
    return VMS_UNSUPPORTED;
}

static void release_code(PyCodeObject *code, code_record *record) {
    (void)code;
    record->ticks = 0;
    arguments_release(record);
}

static vms_status stop(void) {
    if (!session.features)
        return vms_stop(session.recording);
    pauses_stop();
    holders_find();
    blocks_uninstall();
    memory_uninstall();
    hooks_uninstall();
    collector_uninstall();
    heap_uninstall();
    if (recording(VMS_RECORD_JIT)) {
        vms_samples_name(session.recording);
        world_stop();
        codes_visit(specialisation_report);
        world_resume();
    }
    vms_status status = vms_stop(session.recording);
    world_stop();
    session.features = 0;
    pauses_end();
    threads_uninstall();
    generators_forget_all();
    early_frames_forget_all();
    requests_forget_all();
    greenlets_forget_all();
    tasks_forget_all();
    codes_visit(release_code);
    world_resume();
    return status;
}

vms_status control_start(const start_request *request) {
    world_begin_change();
    vms_status status = start(request);
    world_end_change();
    return status;
}

vms_status control_stop(void) {
    world_begin_change();
    vms_status status = stop();
    world_end_change();
    return status;
}
