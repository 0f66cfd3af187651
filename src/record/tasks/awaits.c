/* Waits are summed by place as they end, and those that go on are counted at each update. */
#include <stdlib.h>

#include "record/tasks/regions.h"
#include "record/tasks/task.h"

static void add_to_news(vms_recording *recording, vms__await_sum wait) {
    vms__tasks *tasks = &recording->tasks;
    vms__task_news *news = &tasks->news;
    uintptr_t node = (uintptr_t)wait.thread << 32 | wait.node;
    size_t index = vms_map_get(&tasks->wait_indices, node, wait.place);
    if (index) {
        news->waits[index - 1].count += wait.count;
        news->waits[index - 1].time_ns += wait.time_ns;
    } else if (VMS__RESERVE(news->waits, news->wait_capacity, news->wait_count + 1) &&
               vms_map_put(&tasks->wait_indices, node, wait.place, news->wait_count + 1)) {
        news->waits[news->wait_count++] = wait;
    } else {
        vms__lose(&recording->notes, VMS__LOSS_DETAILS, 1);
    }
}

static void count_wait(vms_task *task, uint64_t now) {
    vms__await_sum wait = task->wait;
    wait.time_ns = task->awaiting_children ? 0 : vms__since(task->since_ns, now);
    task->since_ns = vms__max(task->since_ns, now);
    task->wait.count = 0;
    const uint32_t halted = VMS__MODE_PAUSED | VMS__MODE_STOPPED | VMS__MODE_FORKED;
    if (!wait.thread || !(wait.time_ns || wait.count) ||
        (VMS__PEEK(task->recording->mode) & halted))
        return;
    add_to_news(task->recording, wait);
    const vms__open_regions *regions = &task->stack.regions;
    for (size_t i = 0; i < regions->count; i++)
        if (regions->all[i].instance)
            vms__instance_add_wait(regions->all[i].instance, wait);
}

vms_task *vms__waiter_of(const vms_task *task) {
    vms_task *waiter = task->waiter;
    return waiter && waiter->link && waiter->wait_number == task->waiters_wait_number ? waiter
                                                                                      : NULL;
}

static void cover_waiter(vms_task *task, int change, uint64_t now) {
    vms_task *waiter = task->stands_on_waiter ? vms__waiter_of(task) : NULL;
    if (!waiter)
        return;
    count_wait(waiter, now);
    waiter->awaiting_children += (uint32_t)change;
}

void vms__wait_begin(vms_task *task, const vms_thread *thread, vms__position position,
                     bool stands_on_waiter, uint64_t now) {
    vms__tasks *tasks = &task->recording->tasks;
    task->wait = (vms__await_sum){0};
    if (!vms__is_outside(position.node))
        task->wait = (vms__await_sum){thread->id, vms__own_id(thread, vms__node_id(position.node)),
                                      vms__own_id(thread, position.place), 1, 0};
    task->position = position;
    task->since_ns = now;
    task->stands_on_waiter = stands_on_waiter;
    task->link = &tasks->awaiting;
    if ((task->next = tasks->awaiting))
        task->next->link = &task->next;
    tasks->awaiting = task;
    cover_waiter(task, 1, now);
}

void vms__wait_end(vms_task *task, uint64_t now) {
    if (!task->link)
        return;
    count_wait(task, now);
    cover_waiter(task, -1, now);
    if ((*task->link = task->next))
        task->next->link = task->link;
    task->link = NULL;
}

static void count_all_waits(vms__tasks *tasks) {
    uint64_t now = vms_now_ns();
    for (vms_task *task = tasks->awaiting; task; task = task->next)
        count_wait(task, now);
}

void vms__waits_settle(vms_recording *recording) {
    pthread_mutex_lock(&recording->tasks.lock);
    count_all_waits(&recording->tasks);
    pthread_mutex_unlock(&recording->tasks.lock);
}

vms__task_news vms__tasks_take_news(vms_recording *recording) {
    vms__tasks *tasks = &recording->tasks;
    pthread_mutex_lock(&tasks->lock);
    count_all_waits(tasks);
    vms__slowest_report(recording);
    vms__task_news news = tasks->news;
    tasks->news = (vms__task_news){0};
    vms_map_clear(&tasks->wait_indices);
    pthread_mutex_unlock(&tasks->lock);
    return news;
}

void vms__task_news_free(vms__task_news *news) {
    free(news->waits);
    free(news->stalls);
    free(news->slow);
    *news = (vms__task_news){0};
}

void vms__tasks_free(vms__tasks *tasks) {
    vms__task_news_free(&tasks->news);
    vms_map_clear(&tasks->wait_indices);
    vms_map_clear(&tasks->entries);
    vms__slowest_forget(tasks);
}

void vms__tasks_begin(vms_recording *recording, uint64_t stream) {
    vms__tasks *tasks = &recording->tasks;
    pthread_mutex_lock(&tasks->lock);
    for (; tasks->awaiting; tasks->awaiting = tasks->awaiting->next)
        tasks->awaiting->link = NULL;
    vms__tasks_free(tasks);
    tasks->stream = stream;
    pthread_mutex_unlock(&tasks->lock);
}
