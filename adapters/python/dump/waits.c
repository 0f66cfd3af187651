#include "waits.h"

typedef struct known_wait {
    const char *file, *functions, *what;
} known_wait;

enum { LIBRARY_FRAMES = 4 };

/* The outermost of these says the most: a queue waits by means of a condition. */
static const known_wait known_waits[] = {
    {"/threading.py", "Condition.wait", "a threading.Condition"},
    {"/threading.py", "Event.wait", "a threading.Event"},
    {"/threading.py", "Semaphore.acquire", "a threading.Semaphore"},
    {"/threading.py", "Barrier.wait", "a threading.Barrier"},
    {"/threading.py", "_shutdown", "the end of the other threads"},
    {"/queue.py", "Queue.get", "an item of a queue.Queue"},
    {"/queue.py", "Queue.put", "room in a queue.Queue"},
    {"/queue.py", "Queue.join", "the tasks of a queue.Queue"},
    {"/futures/_base.py", "Future.result Future.exception", "a concurrent.futures.Future"},
    {"/futures/thread.py", "_worker", "work from its ThreadPoolExecutor"},
    {"/asyncio/tasks.py", "sleep", "the end of a sleep"},
    {"/asyncio/locks.py", "Event.wait", "an asyncio.Event"},
    {"/asyncio/locks.py", "Condition.wait", "an asyncio.Condition"},
    {"/asyncio/locks.py", "Semaphore.acquire", "an asyncio.Semaphore"},
    {"/asyncio/queues.py", "Queue.get", "an item of an asyncio.Queue"},
    {"/asyncio/queues.py", "Queue.put", "room in an asyncio.Queue"},
    {"/asyncio/streams.py", "StreamReader._wait_for_data", "input from a stream"}};

static bool explain_by_library(py_stack *stack) {
    for (size_t i = 0; i < LIBRARY_FRAMES; i++) {
        const char *what = NULL;
        for (size_t row = 0; row < sizeof known_waits / sizeof *known_waits; row++)
            if (frames_match(stack, i, known_waits[row].file, known_waits[row].functions))
                what = known_waits[row].what;
        if (!what)
            break;
        stack->shown.wait.kind = VMD_WAIT_EVENT;
        stack->shown.wait.what = what;
    }
    return stack->shown.wait.kind;
}

py_stack *waits_thread_known_as(const vmd_list *stacks, uint64_t ident) {
    VMD_EACH(py_stack, each, stacks) {
        if (ident && each->ident == ident)
            return each;
    }
    return NULL;
}

static void wait_for(py_stack *stack, vmd_wait_kind kind, const char *what, py_object object,
                     const py_stack *other) {
    stack->shown.wait.kind = kind;
    stack->shown.wait.what = what;
    stack->shown.wait.object = object;
    if (other)
        VMD_ADD(&stack->others, uintptr_t) = other->shown.id;
}

/* A lock starts with a pointer to a semaphore, which is the futex. In newer versions it starts with
 * a PyMutex, whose waiter keeps that address just before a semaphore of its own. */
static bool is_awaited(py_object lock, uintptr_t futex) {
    return (vmd_word(lock, sizeof(PyObject)) == futex ||
            vmd_word(futex, -(ptrdiff_t)sizeof futex) == lock + sizeof(PyObject)) &&
           has_type(lock, "_thread.lock _thread.RLock _multiprocessing.SemLock");
}

/* The innermost frame has the lock or one of its methods in a slot. Stale slots do no harm, because
 * the futex decides. */
static py_object awaited_lock(const py_stack *thread, uintptr_t futex) {
    const read_frame *frame = thread->frames.items;
    for (int i = 0; thread->frames.count && i < frame->local_count + frame->stack_size; i++) {
        py_object object = frames_slot(frame, i);
        if (is_awaited(object, futex) ||
            is_awaited(object = VMD_FIELD(object, PyCFunctionObject, m_self), futex))
            return object;
    }
    return 0;
}

void waits_explain_thread(py_stack *thread, const vmd_list *stacks) {
    py_object lock = awaited_lock(thread, thread->shown.os_thread->futex);
    const read_frame *frame;
    thread->shown.wait.may_time_out = thread->shown.os_thread->has_timeout;
    if (has_type(lock, "_thread.RLock")) {
        uint64_t owner = vmd_word(lock, sizeof(PyObject) + sizeof(void *));
        wait_for(thread, VMD_WAIT_LOCK, "threading.RLock", lock,
                 waits_thread_known_as(stacks, owner));
    } else if ((frame = frames_match(thread, 0, "/threading.py", "Thread.join")) ||
               (frame = frames_match(thread, 1, "/threading.py", "Thread.join"))) {
        uint64_t joined = integer_of(attribute_of(frames_self(frame), "_ident"));
        wait_for(thread, VMD_WAIT_END, "a thread", 0, waits_thread_known_as(stacks, joined));
    } else if ((frame = frames_match(thread, 0, "importlib._bootstrap>", "_ModuleLock.acquire"))) {
        const char *module = string_of(attribute_of(frames_self(frame), "name"));
        uint64_t owner = integer_of(attribute_of(frames_self(frame), "owner"));
        wait_for(thread, VMD_WAIT_LOCK, vmd_format("the import lock of %s", module ? module : "?"),
                 0, waits_thread_known_as(stacks, owner));
    } else if (!explain_by_library(thread) && lock) {
        wait_for(thread, VMD_WAIT_LOCK,
                 has_type(lock, "_thread.lock") ? "threading.Lock" : "multiprocessing lock", lock,
                 NULL);
    }
}

void waits_explain_task(py_stack *task, py_object future) {
    const read_frame *frame;
    if ((frame = frames_match(task, 0, "/asyncio/locks.py", "Lock.acquire"))) {
        wait_for(task, VMD_WAIT_LOCK, "asyncio.Lock", frames_self(frame), NULL);
    } else if ((frame = frames_match(task, 0, "/asyncio/taskgroups.py",
                                     "TaskGroup.__aexit__ TaskGroup._aexit"))) {
        wait_for(task, VMD_WAIT_END, "a TaskGroup", 0, NULL);
        members_of(attribute_of(frames_self(frame), "_tasks"), &task->others);
    } else if (has_type(future, "_GatheringFuture")) {
        wait_for(task, VMD_WAIT_END, "gathered futures", 0, NULL);
        members_of(attribute_of(future, "_children"), &task->others);
    } else if (base_named(future, "_asyncio.Task Task")) {
        wait_for(task, VMD_WAIT_END, "a task", 0, NULL);
        VMD_ADD(&task->others, uintptr_t) = future;
    } else if (!explain_by_library(task)) {
        wait_for(task, VMD_WAIT_EVENT, "a future", 0, NULL);
    }
    /* Another task, or a timer, can cancel any of these. */
    task->shown.wait.may_time_out = true;
}
