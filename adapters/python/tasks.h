/* What asyncio's tasks, greenlets and jobs for other threads have in common. Needs the global lock.
 *
 * The recording can stop whenever the program's code runs, and every py_task goes with it. So look
 * a task up again afterwards. */
#ifndef VMSCOPE_PYTHON_TASKS_H
#define VMSCOPE_PYTHON_TASKS_H

#include "threads.h"

struct py_task {
    vms_task *own;
    /* The objects by which the task is found, until it is forgotten. Neither holds a reference. */
    const PyObject *object, *coroutine;
    py_thread *thread; /* The thread that runs its turn, or NULL. A thread claims it (acquire), and
                          gives it up (release). */
    py_task *resumer; /* The turn beneath this one, or the next of a greenlet's interrupted ones. */
    const py_frame *base; /* During a turn: the frame that it runs on top of, or NULL. */
    bool is_interrupted;  /* A switch of greenlets has cut into its turn. */
    uint32_t creator;     /* A vms_thread_id. */
    uint32_t lent_stacks; /* How many saved stacks of its coroutines it holds while it awaits. */
    uint64_t request;     /* The number of the request that it works on, or 0. */
};

/* By `object`, and by `coroutine`. */
MODULE_WIDE shared_map tasks_by_object;

static inline py_task *tasks_find(const PyObject *object) {
    return (py_task *)shared_map_get(&tasks_by_object, (uintptr_t)object, 0);
}

/* A task that the thread is making now. `coroutine` may be NULL. NULL without memory, or if either
 * object has a task already. */
py_task *tasks_add(py_thread *thread, const PyObject *object, const PyObject *coroutine,
                   vms_fn entry, uint32_t flags);

/* Frees the task. Does nothing for NULL, or for a task that is in the middle of a turn. */
void tasks_forget(py_task *task);

/* Comes after the threads have ended. */
void tasks_forget_all(void);

/* False if the task cannot have a turn, such as when it is having one. */
bool tasks_enter(py_thread *thread, py_task *task);

/* Each ends the running task's turn. Finishing also forgets it. */
void tasks_await(py_thread *thread, const vms_location *stack, size_t depth);
void tasks_park(py_thread *thread);
void tasks_finish(py_thread *thread);

/* Gives up the turns that a thread is in the middle of, as the thread ends. */
void tasks_abandon(py_thread *thread);

/* Where the running task, or else the thread, keeps the number of its request. */
static inline uint64_t *tasks_request(py_thread *thread) {
    return thread->task ? &thread->task->request : &thread->request;
}

#endif
