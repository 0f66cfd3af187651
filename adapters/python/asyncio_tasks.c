#include "asyncio_tasks.h"

#include "attributes.h"
#include "coroutines.h"
#include "generators.h"
#include "joins.h"
#include "own_work.h"
#include "patch.h"
#include "requests.h"
#include "session.h"
#include "stack.h"
#include "tasks.h"

static PyTypeObject *task_type;
static initproc task_init;
static destructor task_finalize;

/* Fills the thread's `chain` with the frames that await each other, outermost first. Its locations
 * are filled later, in the opposite order. */
static size_t list_frames(py_thread *thread, PyObject *coroutine) {
    size_t depth = 0;
    for (py_frame *frame = coroutines_frame(coroutine);
         frame && stack_make_room(&thread->chain, depth + 1); frame = coroutines_awaited(frame))
        thread->chain.frames[depth++] = frame;
    return depth;
}

static void await(py_thread *thread, size_t depth, PyObject *future) {
    py_task *task = thread->task;
    py_frame *const *frames = thread->chain.frames;
    vms_location *locations = thread->chain.locations;
    for (size_t i = 0; i < depth; i++) {
        locations[depth - 1 - i] = stack_location(frames[i], codes_of(frames[i]));
        if (VMS_UNLIKELY(generators_any_saved()))
            task->lent_stacks += generators_lend_regions(thread, frames[i]);
    }
    tasks_await(thread, locations, depth);
    joins_report(thread, task, future, frames, depth);
}

bool asyncio_tasks_begin_turn(PyObject *coroutine) {
    py_task *task = tasks_find(coroutine);
    py_thread *thread = task ? threads_known(current_state()) : NULL;
    if (thread && thread->task && !thread->task->coroutine)
        vms_task_runs_loop(thread->own);
    if (!thread || !tasks_enter(thread, task))
        return false;
    for (; task->lent_stacks; task->lent_stacks--)
        generators_take_back_regions(thread);
    return true;
}

void asyncio_tasks_end_turn(PyObject *coroutine, PyObject *result) {
    py_thread *thread = threads_known(current_state());
    if (!thread || !thread->task || thread->task->coroutine != coroutine)
        return;
    size_t depth = result ? list_frames(thread, coroutine) : 0;
    if (depth) {
        await(thread, depth, result);
    } else {
        requests_close_with_task(thread);
        tasks_finish(thread);
    }
}

static void follow(py_thread *thread, PyObject *task, PyObject *coroutine) {
    const py_frame *frame = coroutines_frame(coroutine);
    bool is_native = PyCoro_CheckExact(coroutine) || PyGen_CheckExact(coroutine);
    if (is_native && frame) {
        coroutines_watch(Py_TYPE(coroutine));
        stack_locate(thread);
        tasks_add(thread, task, coroutine, codes_of(frame)->fn, 0);
    } else if (!is_native && !frame && Py_TYPE(coroutine)->tp_as_async &&
               PyType_HasFeature(Py_TYPE(coroutine), Py_TPFLAGS_HEAPTYPE)) {
        vms_note(session.recording, 0,
                 "Some tasks were not followed, since their coroutines were not made by `async "
                 "def` in Python. Their waits count only for the tasks that await them.");
    }
}

/* An eager task has its first turn inside the original __init__. */
static int on_init(PyObject *task, PyObject *arguments, PyObject *keywords) {
    py_thread *thread = session_is_here() ? threads_current(current_state()) : NULL;
    if (thread) {
        own_work work = own_work_begin();
        PyObject *coroutine = PyTuple_GET_SIZE(arguments) ? PyTuple_GET_ITEM(arguments, 0)
                                                          : item_of(keywords, NAME("coro"));
        own_work_end(work);
        if (coroutine)
            follow(thread, task, coroutine);
    }
    int status = task_init(task, arguments, keywords);
    if (status && session_is_here())
        tasks_forget(tasks_find(task));
    return status;
}

/* Python finalises a task before the collector takes its coroutine from it. */
static void on_finalize(PyObject *task) {
    if (session_is_here())
        tasks_forget(tasks_find(task));
    task_finalize(task);
}

void asyncio_tasks_hook(PyObject *globals) {
    PyObject *type = item_of(globals, NAME("_CTask"));
    static bool is_hooked;
    if (!type || !PyType_Check(type) || !((PyTypeObject *)type)->tp_finalize ||
        !is_first_to_claim(&is_hooked))
        return;
    task_type = (PyTypeObject *)Py_NewRef(type);
    PATCH_SLOT(task_type, tp_init, "__init__", on_init, task_init);
    PATCH_SLOT(task_type, tp_finalize, "__del__", on_finalize, task_finalize);
}

static void adopt(py_thread *thread, PyObject *object, PyObject *coroutine) {
    if (!PyCoro_CheckExact(coroutine))
        return;
    const py_frame *frame = coroutines_frame(coroutine);
    if (!frame && ((PyGenObject *)coroutine)->gi_frame_state == FRAME_EXECUTING)
        frame = (const py_frame *)&((PyGenObject *)coroutine)->gi_iframe;
    coroutines_watch(&PyCoro_Type);
    py_task *task = frame ? tasks_add(thread, object, coroutine, codes_of(frame)->fn, 0) : NULL;
    size_t depth = task ? list_frames(thread, coroutine) : 0;
    if (depth && code_has_begun(codes_of(frame), frame_position(frame)) &&
        tasks_enter(thread, task))
        await(thread, depth, Py_None);
}

void asyncio_tasks_adopt(void) {
    getter get_coroutine = task_type ? getter_of(task_type, "_coro") : NULL;
    if (!get_coroutine)
        return;
    /* asyncio's own list of tasks can be read only by running its code. */
    PyObject *list_objects = import_from("gc", "get_objects");
    PyObject *objects = list_objects ? PyObject_CallNoArgs(list_objects) : NULL;
    PyErr_Clear();
    world_stop();
    /* The thread that `vmscope attach` starts the recording on is not itself recorded. */
    py_thread *thread = threads_known(current_state());
    thread = thread ? thread : threads_any();
    for (Py_ssize_t i = 0; thread && objects && PyList_Check(objects) && i < Py_SIZE(objects);
         i++) {
        PyObject *object = PyList_GET_ITEM(objects, i);
        PyObject *coroutine =
            PyObject_TypeCheck(object, task_type) ? get_coroutine(object, NULL) : NULL;
        if (coroutine)
            adopt(thread, object, coroutine);
        Py_XDECREF(coroutine);
    }
    world_resume();
    Py_XDECREF(objects);
    Py_XDECREF(list_objects);
}
