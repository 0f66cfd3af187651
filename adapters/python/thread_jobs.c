#include "thread_jobs.h"

#include "attributes.h"
#include "patch.h"
#include "session.h"
#include "tasks.h"

static builtin copy_context, context_run;
static destructor context_dealloc;

/* An event loop runs and frees contexts all the time, and most programs never make a job of one. */
static _Atomic bool has_made_jobs;

static py_task *job_of(const PyObject *context) {
    return has_made_jobs && session_is_here() ? tasks_find(context) : NULL;
}

/* Every timer of the event loop makes a copy, which never leaves the thread. */
static bool is_for_callback(const py_frame *frame) {
    return frame && !frame_is_shim(frame) &&
           !PyUnicode_CompareWithASCIIString(frame_code(frame)->co_qualname, "Handle.__init__");
}

static PyObject *on_copy(PyObject *module, PyObject *unused) {
    PyObject *context = copy_context.plain(module, unused);
    py_thread *thread = context && session_is_here() ? threads_known(current_state()) : NULL;
    if (thread && (session.has_regions || *tasks_request(thread)) &&
        !is_for_callback(current_frame(thread->state))) {
        has_made_jobs = true;
        tasks_add(thread, context, NULL, 0, VMS_TASK_NAMED_LATER);
    }
    return context;
}

static PyObject *on_run(PyObject *context, PyObject *const *arguments, Py_ssize_t count,
                        PyObject *names) {
    py_task *job = job_of(context);
    py_thread *thread = job ? threads_known(current_state()) : NULL;
    if (!thread || job->creator == vms_thread_id(thread->own) || !tasks_enter(thread, job))
        return context_run.fast_keywords(context, arguments, count, names);
    /* However long it takes, no loop waits for it. */
    vms_task_runs_loop(thread->own);
    PyObject *result = context_run.fast_keywords(context, arguments, count, names);
    thread = threads_known(current_state());
    if (thread && thread->task && thread->task->object == context)
        tasks_park(thread);
    return result;
}

static void on_dealloc(PyObject *context) {
    tasks_forget(job_of(context));
    context_dealloc(context);
}

void thread_jobs_hook(PyObject *globals) {
    PyObject *function = item_of(globals, NAME("copy_context"));
    static bool is_hooked;
    if (!function || !PyCFunction_Check(function) || !is_first_to_claim(&is_hooked))
        return;
    context_dealloc = PyContext_Type.tp_dealloc;
    __atomic_store_n(&PyContext_Type.tp_dealloc, on_dealloc, __ATOMIC_RELEASE);
    patch_apply_to(((PyCFunctionObject *)function)->m_ml,
                   &(patch){NULL, NULL, "copy_context", METH_NOARGS, {on_copy}, &copy_context});
    patch_apply_to(
        PyContext_Type.tp_methods,
        &(patch){NULL, NULL, "run", METH_FAST_KEYWORDS, {.fast_keywords = on_run}, &context_run});
}
