#include "tasks.h"

#include "newest.h"

shared_map tasks_by_object;

static void unlist(const py_task *task) {
    shared_map_remove(&tasks_by_object, (uintptr_t)task->object, 0);
    if (task->coroutine)
        shared_map_remove(&tasks_by_object, (uintptr_t)task->coroutine, 0);
}

static void release(py_task *task) {
    vms_task_free(task->own);
    free(task);
}

py_task *tasks_add(py_thread *thread, const PyObject *object, const PyObject *coroutine,
                   vms_fn entry, uint32_t flags) {
    if (tasks_find(object) || (coroutine && tasks_find(coroutine)))
        return NULL;
    py_task *task = malloc(sizeof *task);
    if (task) {
        *task = (py_task){.own = vms_task_new(thread->own, entry, flags),
                          .object = object,
                          .coroutine = coroutine,
                          .creator = vms_thread_id(thread->own),
                          .request = *tasks_request(thread)};
        if (!task->own) {
            free(task);
            return NULL;
        }
        if (shared_map_put(&tasks_by_object, (uintptr_t)object, 0, (uintptr_t)task) &&
            (!coroutine ||
             shared_map_put(&tasks_by_object, (uintptr_t)coroutine, 0, (uintptr_t)task)))
            return task;
        tasks_forget(task);
    }
    vms_loss(thread->recording, "tasks, for lack of memory", 1);
    return NULL;
}

void tasks_forget(py_task *task) {
    if (!task || task->thread || task->is_interrupted)
        return;
    unlist(task);
    release(task);
}

static bool drop_alias(void *unused, vms_map_entry *entry) {
    (void)unused;
    return entry->key == (uintptr_t)((py_task *)entry->value)->object;
}

static bool release_entry(void *unused, vms_map_entry *entry) {
    (void)unused;
    release((py_task *)entry->value);
    return true;
}

void tasks_forget_all(void) {
    shared_map_visit(&tasks_by_object, drop_alias, NULL);
    shared_map_visit(&tasks_by_object, release_entry, NULL);
    shared_map_clear(&tasks_by_object);
}

/* Two threads may try to run one context at once. */
static bool claim(py_thread *thread, py_task *task) {
    py_thread *none = NULL;
    if (FREE_THREADED)
        return __atomic_compare_exchange_n(&task->thread, &none, thread, false, __ATOMIC_ACQUIRE,
                                           __ATOMIC_RELAXED);
    return !task->thread && (task->thread = thread);
}

static void give_up(py_task *task) { __atomic_store_n(&task->thread, NULL, __ATOMIC_RELEASE); }

bool tasks_enter(py_thread *thread, py_task *task) {
    if (task->is_interrupted || !claim(thread, task))
        return false;
    newest_report();
    vms_task_enter(thread->own, task->own);
    if (vms_task_running(thread->own) != task->own) {
        give_up(task);
        return false;
    }
    task->resumer = thread->task;
    task->base = current_frame(thread->state);
    thread->task = task;
    return true;
}

static py_task *end_turn(py_thread *thread) {
    py_task *task = thread->task;
    thread->task = task->resumer;
    newest_report();
    return task;
}

void tasks_await(py_thread *thread, const vms_location *stack, size_t depth) {
    py_task *task = end_turn(thread);
    vms_task_await(thread->own, stack, depth);
    give_up(task);
}

void tasks_park(py_thread *thread) {
    py_task *task = end_turn(thread);
    vms_task_park(thread->own);
    give_up(task);
}

void tasks_finish(py_thread *thread) {
    py_task *task = end_turn(thread);
    vms_task_finish(thread->own);
    give_up(task);
    tasks_forget(task);
}

void tasks_abandon(py_thread *thread) {
    for (py_task *task; (task = thread->task); give_up(task))
        thread->task = task->resumer;
}
