#include "greenlets.h"

#include "attributes.h"
#include "greenlet_tracer.h"
#include "hooks.h"
#include "natives.h"
#include "own_work.h"
#include "patch.h"
#include "session.h"
#include "stack.h"
#include "tasks.h"

typedef struct {
    py_task *interrupted; /* The turns that were running in it, outermost first. */
    vms_fn given_entry;   /* From the constructor's argument, or 0. */
    bool is_hub;
    bool has_run;
    bool lacks_frames; /* With calls, the recorder has no stack for it. */
    uint32_t wakes;    /* The session's, when it last ran. A later one outdates that stack. */
} green;

static shared_map greens; /* By greenlet. One that is not the thread itself also has a py_task. */

static PyTypeObject *greenlet_type;
static initproc greenlet_init;
static destructor greenlet_dealloc;
static getter get_frame, get_parent, get_dict;

static green *green_of(const PyObject *greenlet) {
    return (green *)shared_map_get(&greens, (uintptr_t)greenlet, 0);
}

static void forget(const PyObject *greenlet) {
    green *record = (green *)shared_map_remove(&greens, (uintptr_t)greenlet, 0);
    if (record)
        tasks_forget(tasks_find(greenlet));
    free(record);
}

static bool is_hub(PyObject *greenlet) {
    for (const PyTypeObject *type = Py_TYPE(greenlet); type; type = type->tp_base)
        if (strstr(type->tp_name, "SwitchOutGreenletWithLoop"))
            return true;
    return false;
}

static green *add(PyObject *greenlet) {
    green *record = calloc(1, sizeof *record);
    if (!record || !shared_map_put(&greens, (uintptr_t)greenlet, 0, (uintptr_t)record)) {
        free(record);
        return NULL;
    }
    record->is_hub = is_hub(greenlet);
    return record;
}

/* Borrowed, or NULL. */
static PyObject *get(getter read, PyObject *greenlet) {
    PyObject *value = read(greenlet, NULL);
    Py_XDECREF(value);
    PyErr_Clear();
    return value == Py_None ? NULL : value;
}

static bool is_active(PyObject *greenlet) {
    return greenlet_type->tp_as_number->nb_bool(greenlet) > 0;
}

static vms_fn function_of(PyObject *callable) {
    if (callable && PyMethod_Check(callable))
        callable = PyMethod_GET_FUNCTION(callable);
    if (!callable || callable == Py_None)
        return 0;
    return PyFunction_Check(callable) ? codes_of_function(callable)->fn
                                      : natives_of(callable, NULL);
}

static vms_fn method_of(PyObject *greenlet, lasting_name *name) {
    PyObject *method = name_object(name) ? _PyType_Lookup(Py_TYPE(greenlet), name->object) : NULL;
    return method && PyFunction_Check(method) ? function_of(method) : 0;
}

/* gevent keeps the function in `_run`, and sets that after greenlet's own constructor. */
static vms_fn entry_of(PyObject *greenlet, const green *record) {
    vms_fn entry = record->given_entry;
    if (!entry)
        entry = function_of(item_of(get(get_dict, greenlet), NAME("_run")));
    if (!entry)
        entry = method_of(greenlet, NAME("_run"));
    return entry ? entry : method_of(greenlet, NAME("run"));
}

static py_task *add_task(py_thread *thread, PyObject *greenlet) {
    return tasks_add(thread, greenlet, NULL, 0, VMS_TASK_APART | VMS_TASK_NAMED_LATER);
}

/* At a switch the running frame is the greenlet's own, and not the one that its turn is above. */
static bool enter_above(py_thread *thread, py_task *task, const py_frame *base) {
    bool has_entered = tasks_enter(thread, task);
    if (has_entered)
        task->base = base;
    return has_entered;
}

/* The task takes the thread's regions and its request with it. */
static py_task *make_task_of_thread(py_thread *thread, PyObject *greenlet, green *record) {
    vms_stack *left_behind = vms_stack_new();
    py_task *task = left_behind ? add_task(thread, greenlet) : NULL;
    if (task) {
        vms_stack_switch(thread->own, left_behind, NULL);
        thread->request = 0;
        record->has_run = record->lacks_frames = true;
    }
    vms_stack_free(left_behind);
    return task && enter_above(thread, task, NULL) ? task : NULL;
}

/* An asyncio task may be what switches, as under SQLAlchemy. */
static void interrupt_turns(py_thread *thread, green *record, const py_task *own) {
    while (thread->task && thread->task != own) {
        py_task *task = thread->task;
        tasks_park(thread);
        task->is_interrupted = true;
        task->resumer = record->interrupted;
        record->interrupted = task;
    }
}

static void leave(py_thread *thread, PyObject *greenlet, green *record, bool is_for_hub) {
    py_task *task = tasks_find(greenlet);
    interrupt_turns(thread, record, task);
    if (!task && is_for_hub && !record->is_hub && is_active(greenlet))
        task = make_task_of_thread(thread, greenlet, record);
    if (!task || thread->task != task)
        return;
    if (!is_active(greenlet)) {
        tasks_finish(thread);
        forget(greenlet);
    } else if (is_for_hub) {
        PyFrameObject *frame = (PyFrameObject *)get(get_frame, greenlet);
        size_t depth;
        const vms_location *stack = stack_list(thread, frame ? frame->f_frame : NULL, &depth);
        tasks_await(thread, stack, depth);
    } else {
        tasks_park(thread);
    }
}

static void enter(py_thread *thread, PyObject *greenlet, green *record) {
    py_task *task = tasks_find(greenlet);
    if (task && !record->has_run)
        vms_task_name(thread->own, task->own, entry_of(greenlet, record));
    record->has_run = true;
    if (record->wakes != session.wakes && hooked(VMS_RECORD_CALLS)) {
        hooks_reach_frames(current_frame(thread->state));
        record->lacks_frames = true;
    }
    record->wakes = session.wakes;
    if (task) {
        enter_above(thread, task, NULL);
    } else if (thread->greenlet != greenlet) {
        thread->greenlet = greenlet;
        record->lacks_frames = true;
    }
    if (record->lacks_frames && !record->interrupted && hooked(VMS_RECORD_CALLS))
        stack_rebuild(thread);
    record->lacks_frames = false;
    while ((task = record->interrupted)) {
        record->interrupted = task->resumer;
        task->is_interrupted = false;
        enter_above(thread, task, task->base);
    }
}

static void follow_switch(py_thread *thread, PyObject *origin, PyObject *target) {
    green *from = green_of(origin), *to = green_of(target);
    bool is_new = !to;
    if ((!from && !(from = add(origin))) || (!to && !(to = add(target))))
        return;
    if (!tasks_find(origin))
        thread->greenlet = origin;
    leave(thread, origin, from, to->is_hub);
    /* The greenlet is older than the recording, or its class did not call greenlet's constructor.
     */
    if (is_new && !to->is_hub && get(get_parent, target))
        to->lacks_frames = add_task(thread, target) != NULL;
    enter(thread, target, to);
}

static void on_switch(PyObject *origin, PyObject *target) {
    py_thread *thread = threads_known(current_state());
    if (!thread || origin == target || !PyObject_TypeCheck(origin, greenlet_type) ||
        !PyObject_TypeCheck(target, greenlet_type))
        return;
    own_work work = own_work_begin();
    thread->located.depth = 0;
    follow_switch(thread, origin, target);
    own_work_end(work);
}

static int on_init(PyObject *greenlet, PyObject *arguments, PyObject *keywords) {
    int status = greenlet_init(greenlet, arguments, keywords);
    py_thread *thread = !status && session_is_here() ? threads_current(current_state()) : NULL;
    green *record = thread && !green_of(greenlet) ? add(greenlet) : NULL;
    if (!record)
        return status;
    own_work work = own_work_begin();
    greenlet_tracer_attach();
    record->given_entry = function_of(PyTuple_GET_SIZE(arguments) ? PyTuple_GET_ITEM(arguments, 0)
                                                                  : item_of(keywords, NAME("run")));
    if (!record->is_hub) {
        stack_locate(thread);
        add_task(thread, greenlet);
    }
    own_work_end(work);
    return status;
}

/* The original switches to a suspended greenlet, to end it. Any other is forgotten first, before
 * another thread can make a new one at its address. */
static void on_dealloc(PyObject *greenlet) {
    bool may_switch = !FREE_THREADED || is_active(greenlet);
    if (!may_switch && session_is_here())
        forget(greenlet);
    greenlet_dealloc(greenlet);
    if (may_switch && session_is_here())
        forget(greenlet);
}

void greenlets_hook(PyObject *globals) {
    PyTypeObject *type = (PyTypeObject *)item_of(globals, NAME("greenlet"));
    static bool is_hooked;
    if (!greenlet_type && type && PyType_Check(type) && type->tp_as_number &&
        type->tp_as_number->nb_bool && (get_frame = getter_of(type, "gr_frame")) &&
        (get_parent = getter_of(type, "parent")) && (get_dict = getter_of(type, "__dict__")) &&
        is_first_to_claim(&is_hooked) && greenlet_tracer_hook(globals, on_switch)) {
        greenlet_type = (PyTypeObject *)Py_NewRef(type);
        PATCH_SLOT(type, tp_init, "__init__", on_init, greenlet_init);
        greenlet_dealloc = type->tp_dealloc;
        __atomic_store_n(&type->tp_dealloc, on_dealloc, __ATOMIC_RELEASE);
    }
    if (greenlet_type)
        greenlet_tracer_attach();
}

static bool free_entry(void *unused, vms_map_entry *entry) {
    (void)unused;
    free((green *)entry->value);
    return true;
}

void greenlets_forget_all(void) {
    shared_map_visit(&greens, free_entry, NULL);
    shared_map_clear(&greens);
}
