#include "record/tasks/stalls.h"

enum { SHORTEST_STALL_NS = 10 * VMS__MILLISECOND, SHORTEST_PAUSE_NS = VMS__MILLISECOND };

void vms__stalls_turn_begins(vms_thread *thread, const vms_task *task) {
    vms__thread_tasks *own = &thread->tasks;
    vms__tasks *tasks = &thread->recording->tasks;
    if (task->turn_start_ns - own->last_turn_end_ns >= SHORTEST_PAUSE_NS)
        own->stall_index = 0;
    if (!own->stall_index || task->runs_loop || task->turn_end_ns >= own->stall_end_ns)
        return;
    pthread_mutex_lock(&tasks->lock);
    vms__stall *stall = own->stall_index <= tasks->news.stall_count
                            ? &tasks->news.stalls[own->stall_index - 1]
                            : NULL;
    /* An update may have taken the stall away. */
    if (stall && stall->thread == thread->id && stall->end_ns == own->stall_end_ns)
        stall->ready++;
    pthread_mutex_unlock(&tasks->lock);
}

void vms__stalls_turn_ends(vms_thread *thread, const vms_task *task) {
    vms__thread_tasks *own = &thread->tasks;
    vms__task_news *news = &thread->recording->tasks.news;
    own->last_turn_end_ns = task->turn_end_ns;
    if (task->turn_end_ns - task->turn_start_ns < SHORTEST_STALL_NS || !own->has_loop ||
        task->runs_loop || (thread->mode & VMS__MODE_PAUSED))
        return;
    pthread_mutex_lock(&thread->recording->tasks.lock);
    if (VMS__RESERVE(news->stalls, news->stall_capacity, news->stall_count + 1)) {
        news->stalls[news->stall_count++] =
            (vms__stall){thread->id, task->entry, task->turn_start_ns, task->turn_end_ns, 0};
        own->stall_index = news->stall_count;
        own->stall_end_ns = task->turn_end_ns;
    } else {
        vms__thread_lose(thread, VMS__LOSS_DETAILS, 1);
    }
    pthread_mutex_unlock(&thread->recording->tasks.lock);
}
