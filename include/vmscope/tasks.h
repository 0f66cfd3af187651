/* Tasks: the coroutines, fibers or green threads that a thread takes turns between.
 *
 * A task has regions of its own. It starts inside those of its creator, and they cover what it runs
 * and awaits and nothing else. The time that it spends suspended is a measure apart, which is never
 * part of a thread's wall or CPU time.
 *
 * With calls, a task also keeps its frames while it is suspended, as vms_stack_suspend does. Calls
 * that take a thread are owner only. A task may move between threads while it is not running. */
#ifndef VMSCOPE_TASKS_H
#define VMSCOPE_TASKS_H

#include "samples.h"

VMS_BEGIN_API

typedef struct vms_task vms_task;

enum {
    /* The task has a stack of its own, as a green thread does. Whatever the thread was running,
     * frames and regions, is set aside during its turns. Otherwise it runs on top of that. */
    VMS_TASK_APART = 1 << 0,
    /* Its entry is not known yet. It is counted as a task only once vms_task_name gives that. */
    VMS_TASK_NAMED_LATER = 1 << 1,
    /* Any code may wake the task, as when one request wakes another. So a turn that ends a wait is
     * taken apart if the thread is in a region that the task is not in. */
    VMS_TASK_WAKES_APART = 1 << 2,
    /* The VM does not know what made the task. It starts in no region, and is not counted. */
    VMS_TASK_ADOPTED = 1 << 3
};

/* A task made by whatever `creator` is running now, at the place given to vms_locate. `entry` is
 * its outermost function, or 0. NULL without memory. A task belongs to its creator's recording and
 * holds a reference to it; the threads of another recording ignore it. */
VMS_API vms_task *vms_task_new(vms_thread *creator, vms_fn entry, uint32_t flags) VMS_OR(NULL);

/* Gives a VMS_TASK_NAMED_LATER task its entry, once. Only its creator's thread can count it. */
VMS_API void vms_task_name(vms_thread *thread, vms_task *task, vms_fn entry) VMS_OR_NOTHING;

/* For a task that is not running. It ends any wait. Any thread may call this, also after vms_stop.
 */
VMS_API void vms_task_free(vms_task *task) VMS_OR_NOTHING;

/* Begins one of the task's turns, and ends any wait. Turns may nest. */
VMS_API void vms_task_enter(vms_thread *thread, vms_task *task) VMS_OR_NOTHING;

/* The same for a turn that is taken as by a VMS_TASK_APART task, whatever the task's flags. */
VMS_API void vms_task_enter_apart(vms_thread *thread, vms_task *task) VMS_OR_NOTHING;

/* Says that the running task is itself running the event loop, so its turns hold nothing up. */
VMS_API void vms_task_runs_loop(vms_thread *thread) VMS_OR_NOTHING;

/* The task whose turn began last on this thread, or NULL. Never allocates. */
VMS_API vms_task *vms_task_running(const vms_thread *thread) VMS_OR(NULL);

/* Each of these three ends the turn of the running task, if there is one.
 *
 * An awaiting task waits for something, and the time until its next turn goes to `stack`, which is
 * its own frames. A parked one, such as a generator that has yielded a value, gains no time. A
 * finished one ends the regions that it began. */
VMS_API void vms_task_await(vms_thread *thread, const vms_location *stack,
                            size_t depth) VMS_OR_NOTHING;
VMS_API void vms_task_park(vms_thread *thread) VMS_OR_NOTHING;
VMS_API void vms_task_finish(vms_thread *thread) VMS_OR_NOTHING;

/* Says that the wait which `waiter` has just begun on this thread is for `awaited`; there may be
 * several. Until the waiter's next turn, the waits of `awaited` stand on the waiter's stack. The
 * waiter itself gains time only while none of them is awaiting. */
VMS_API void vms_task_join(vms_thread *thread, vms_task *waiter, vms_task *awaited) VMS_OR_NOTHING;

/* As vms_span_begin, for a region whose duration counts from an earlier moment: a request, say,
 * that can be named only once it has been routed. */
VMS_API void vms_region_begin_at(vms_thread *thread, vms_fn region,
                                 uint64_t start_ns) VMS_OR_NOTHING;

/* The same for a request whose router returns, or runs in another task, before it is answered.
 *
 * The region stands beneath the frames of the running task, or else of the thread, and replaces any
 * request that was inherited. `owner` may be NULL. If it is not the running task, then it is in the
 * region from its next turn, and the region is its to end. */
VMS_API void vms_request_begin(vms_thread *thread, vms_task *owner, vms_fn region,
                               uint64_t start_ns) VMS_OR_NOTHING;

VMS_END_API

#endif
