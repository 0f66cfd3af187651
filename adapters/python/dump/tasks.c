#include "tasks.h"

#include "waits.h"

enum { MOST_TASKS = 1 << 20, WORD = sizeof(uintptr_t), LARGEST_TASK = 512 };

/* These stand together in _asyncio's TaskObj, whose layout is in no header. */
typedef struct task_fields {
    py_object future, coroutine, name, context;
} task_fields;

static bool read_task(py_object task, task_fields *fields, py_object *loop) {
    size_t size = VMD_FIELD(base_named(task, "_asyncio.Task"), PyTypeObject, tp_basicsize);
    if (!size) {
        *fields = (task_fields){attribute_of(task, "_fut_waiter"), attribute_of(task, "_coro"),
                                attribute_of(task, "_name"), 0};
        *loop = attribute_of(task, "_loop");
        return fields->coroutine;
    }
    *loop = vmd_word(task, sizeof(PyObject));
    for (size_t end = Py_MIN(size, LARGEST_TASK); end > sizeof *fields; end -= WORD)
        if (VMD_READ(*fields, task + end - sizeof *fields) &&
            has_type(fields->context, "_contextvars.Context"))
            return true;
    return false;
}

static uintptr_t thread_that_runs(const vmd_list *stacks, py_object coroutine) {
    VMD_EACH(py_stack, stack, stacks) {
        if (!stack->ident)
            break;
        VMD_EACH(read_frame, frame, &stack->frames) {
            if (frame->address == frames_address_in(coroutine))
                return stack->shown.id;
        }
    }
    return 0;
}

static void add_task(py_object task, const vmd_list *threads, vmd_list *tasks) {
    task_fields fields;
    py_object loop;
    if (!read_task(task, &fields, &loop))
        return;
    bool has_frames = has_type(fields.coroutine, "coroutine generator");
    int state = has_frames ? frames_state_of(fields.coroutine) : FRAME_SUSPENDED;
    bool waits = fields.future && !has_type(fields.future, "NoneType");
    if (state > FRAME_EXECUTING || (!has_frames && !waits))
        return;
    /* From 3.12 the name is only a number until someone asks for it. */
    uint64_t number = integer_of(fields.name);
    py_stack stack = {
        .shown = {.id = task,
                  .kind = "task",
                  .name = number ? vmd_format("Task-%" PRIu64, number) : string_of(fields.name)}};
    if (state == FRAME_EXECUTING) {
        stack.shown.state = "running";
        stack.shown.thread = thread_that_runs(threads, fields.coroutine);
        VMD_ADD(tasks, py_stack) = stack;
        return;
    }
    const py_stack *thread =
        waits_thread_known_as(threads, integer_of(attribute_of(loop, "_thread_id")));
    stack.shown.thread = thread ? thread->shown.id : 0;
    frames_read_coroutine(&stack, fields.coroutine);
    if (!has_frames)
        stack.shown.caveat = "its coroutine is compiled, and has no frames";
    if (waits)
        waits_explain_task(&stack, fields.future);
    else
        stack.shown.state = "ready to run";
    VMD_ADD(tasks, py_stack) = stack;
}

#if PYTHON_FROM(14)
/* A task ends with its node in a list, and without the global lock with its thread's id. The head
 * of the list may move between patch releases, so it is sought around the place in these headers.
 */
static void list_linked(uintptr_t place, py_object task_type, vmd_list *found) {
    enum { NEAR = 32 * WORD };
    size_t node = VMD_FIELD(task_type, PyTypeObject, tp_basicsize) - sizeof(struct llist_node);
#ifdef Py_GIL_DISABLED
    node -= WORD;
#endif
    for (uintptr_t head = place - NEAR; head < place + NEAR; head += WORD) {
        uintptr_t previous = head, each = VMD_FIELD(head, struct llist_node, next);
        if (each == head || VMD_FIELD(each, struct llist_node, prev) != head)
            continue;
        while (each != head && found->count < MOST_TASKS &&
               VMD_FIELD(each, struct llist_node, prev) == previous &&
               base_named(each - node, "_asyncio.Task")) {
            VMD_ADD(found, py_object) = each - node;
            previous = each;
            each = VMD_FIELD(each, struct llist_node, next);
        }
        if (previous != head && each != head)
            vmd->note(vmd, "Tasks began or ended while they were read, so some may be missing.");
    }
}
#endif

static int by_name(const void *one, const void *other) {
    const char *a = ((const py_stack *)one)->shown.name, *b = ((const py_stack *)other)->shown.name;
    return strverscmp(a ? a : "", b ? b : "");
}

void tasks_read(uintptr_t interpreter, py_object modules, vmd_list *stacks, size_t first) {
    py_object module = item_named(modules, "asyncio.tasks");
    if (!module)
        return;
    vmd_list found = {0}, tasks = {0};
    const vmd_list threads = {(py_stack *)stacks->items + first, stacks->count - first, 0};
    py_object weak_set = attribute_of(module, PYTHON_FROM(12) ? "_scheduled_tasks" : "_all_tasks");
    members_of(attribute_of(weak_set, "data"), &found);
    VMD_EACH(py_object, each, &found)
        *each = VMD_FIELD(*each, PyWeakReference, wr_object);
#if PYTHON_FROM(14)
    py_object type = attribute_of(module, "_CTask");
    list_linked(interpreter + offsetof(PyInterpreterState, asyncio_tasks_head), type, &found);
    VMD_EACH(py_stack, thread, &threads)
        list_linked(thread->shown.id + offsetof(_PyThreadStateImpl, asyncio_tasks_head), type,
                    &found);
#else
    (void)interpreter;
#endif
    VMD_EACH(py_object, each, &found)
        add_task(*each, &threads, &tasks);
    if (tasks.count)
        qsort(tasks.items, tasks.count, sizeof(py_stack), by_name);
    VMD_EACH(py_stack, each, &tasks)
        VMD_ADD(stacks, py_stack) = *each;
    free(found.items);
    free(tasks.items);
}
