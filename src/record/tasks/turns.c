/* A task's life: its making, its turns on a thread, and where it awaits between them. */
#include <stdlib.h>
#include <string.h>
#include <vmscope/leases.h>

#include "os/errno_guard.h"
#include "record/tasks/regions.h"
#include "record/tasks/requests.h"
#include "record/tasks/stalls.h"
#include "record/tree/frames.h"

static bool is_for(const vms_thread *thread, const vms_task *task) {
    return thread && task && task->recording == thread->recording;
}

static void inherit_regions(vms_thread *creator, vms_stack *stack) {
    vms__open_regions *regions = &stack->regions;
    vms__regions_save(creator, creator->frames, regions);
    if (!VMS__RESERVE(stack->frames, stack->capacity, regions->count))
        vms__regions_clear(regions);
    for (; stack->count < regions->count; stack->count++) {
        vms__open_region *region = &regions->all[stack->count];
        const vms__node *node = creator->frames[region->frame + 1].node;
        stack->frames[stack->count] = (vms__saved_frame){VMS__TOKEN_REGION, node->key, false};
        region->frame = stack->count;
        region->is_inherited = true;
    }
}

/* Needs the lock of tasks. A forked child begins with no list, and keeps the ids that it has. */
static void unlist_entry(vms_task *task) {
    vms_map *entries = &task->recording->tasks.entries;
    uint64_t count = task->is_entry_listed ? vms_map_get(entries, task->entry, 0) : 0;
    if (count > 1)
        vms_map_put(entries, task->entry, 0, count - 1);
    else if (count)
        vms_map_remove(entries, task->entry, 0);
    task->is_entry_listed = false;
}

/* A task may outlive the code of its entry function, and a stall would still need that name. */
static void set_entry(vms_task *task, vms_fn entry) {
    vms__tasks *tasks = &task->recording->tasks;
    if (!task->recording->options->rotate_ns) {
        task->entry = entry;
        return;
    }
    VMS__KEEP_ERRNO;
    pthread_mutex_lock(&tasks->lock);
    unlist_entry(task);
    task->entry = entry;
    task->is_entry_listed =
        entry && vms_map_put(&tasks->entries, entry, 0, vms_map_get(&tasks->entries, entry, 0) + 1);
    pthread_mutex_unlock(&tasks->lock);
    if (entry && !task->is_entry_listed)
        vms_fn_keep(entry);
}

static bool renew_entry_function(void *unused, vms_map_entry *listed) {
    (void)unused;
    vms_fn_renew((vms_fn)listed->key);
    return true;
}

void vms__tasks_renew_entries(vms_recording *recording) {
    pthread_mutex_lock(&recording->tasks.lock);
    vms_map_visit(&recording->tasks.entries, renew_entry_function, NULL);
    pthread_mutex_unlock(&recording->tasks.lock);
}

static void count_task(vms_thread *thread, vms_task *task) {
    vms__position origin = task->origin;
    task->origin.node = NULL;
    if (!origin.node || task->creator != thread->id ||
        task->stream != thread->recording->tasks.stream)
        return;
    if (task->origin_id_base != thread->id_base) {
        origin = (vms__position){thread->tree.truncated, 0};
        vms_loss(thread->recording, "stacks that made tasks which first ran after a rotation", 1);
    }
    vms__detail key = {.node = origin.node,
                       .place = origin.place,
                       .fn_and_kind = VMS__KEY(task->entry, VMS__DETAIL_TASK)};
    vms__thread_add_detail(thread, &thread->events, &key, 1, 0);
}

vms_task *vms_task_new(vms_thread *creator, vms_fn entry, uint32_t flags) {
    VMS__KEEP_ERRNO;
    if (!vms__event_begin(creator))
        return NULL;
    vms_task *task = malloc(sizeof *task);
    uint32_t place = creator->located_place;
    vms__position origin = {(vms__node *)vms__event_node(creator), place};
    if (!task) {
        vms__thread_lose(creator, VMS__LOSS_TASKS, 1);
        return NULL;
    }
    *task = (vms_task){.recording = creator->recording,
                       .flags = flags,
                       .creator = creator->id,
                       .stream = creator->recording->tasks.stream,
                       .origin = origin,
                       .origin_id_base = creator->id_base,
                       .stack.id = vms__new_stack_id(),
                       .turn_end_ns = vms_now_ns(),
                       .references = 1};
    VMS__ADD(task->recording->references, 1);
    set_entry(task, entry);
    if (flags & VMS_TASK_ADOPTED)
        return task;
    inherit_regions(creator, &task->stack);
    if (!(flags & VMS_TASK_NAMED_LATER))
        count_task(creator, task);
    return task;
}

void vms_task_name(vms_thread *thread, vms_task *task, vms_fn entry) {
    if (!is_for(thread, task) || !(task->flags & VMS_TASK_NAMED_LATER) || !vms__event_begin(thread))
        return;
    task->flags &= ~(uint32_t)VMS_TASK_NAMED_LATER;
    set_entry(task, entry);
    count_task(thread, task);
}

/* Needs the lock of tasks. */
static void forget_waiter(vms_task *task) {
    if (task->waiter && !--task->waiter->references)
        free(task->waiter);
    task->waiter = NULL;
}

/* Needs that lock too. Tasks that it had joined no longer stand on it. */
static void stop_waiting(vms_task *task, uint64_t now) {
    vms__wait_end(task, now);
    task->wait_number++;
    task->awaiting_children = 0;
}

void vms_task_free(vms_task *task) {
    VMS__KEEP_ERRNO;
    if (!task)
        return;
    vms_recording *recording = task->recording;
    pthread_mutex_lock(&recording->tasks.lock);
    stop_waiting(task, vms_now_ns());
    forget_waiter(task);
    unlist_entry(task);
    vms__instance_release(task->given);
    vms__stack_clear(&task->stack);
    vms__stack_clear(&task->set_aside);
    free(task->earlier_regions.all);
    free(task->await_stack);
    if (!--task->references)
        free(task);
    pthread_mutex_unlock(&recording->tasks.lock);
    vms_release(recording);
}

vms_task *vms_task_running(const vms_thread *thread) {
    return thread ? thread->tasks.running : NULL;
}

static bool has_region(const vms_task *task, const vms__instance *instance) {
    for (size_t i = 0; task && i < task->stack.regions.count; i++)
        if (task->stack.regions.all[i].instance == instance)
            return true;
    return false;
}

static bool is_in_other_region(const vms_thread *thread, const vms_task *task) {
    const vms__open_regions *open = &thread->tasks.regions;
    for (size_t i = 0; i < open->count; i++)
        if (!has_region(task, open->all[i].instance))
            return true;
    return false;
}

void vms_task_runs_loop(vms_thread *thread) {
    if (vms_task_running(thread))
        thread->tasks.running->runs_loop = true;
}

static void begin_turn(vms_thread *thread, vms_task *task, bool is_apart) {
    if (!is_for(thread, task) || !vms__event_begin(thread))
        return;
    if (task->is_running) {
        vms__count_unmatched(thread);
        return;
    }
    task->is_running = true;
    task->turn_start_ns = vms_now_ns();
    pthread_mutex_lock(&task->recording->tasks.lock);
    bool wakes = task->link != NULL;
    stop_waiting(task, task->turn_start_ns);
    pthread_mutex_unlock(&task->recording->tasks.lock);
    task->is_apart =
        is_apart || (task->flags & VMS_TASK_APART) ||
        ((task->flags & VMS_TASK_WAKES_APART) && wakes && is_in_other_region(thread, task));
    task->resumer = thread->tasks.running;
    thread->tasks.running = task;
    if (!task->resumer)
        vms__stalls_turn_begins(thread, task);
    if (task->is_apart && !task->set_aside.id)
        task->set_aside.id = vms__new_stack_id();
    if (task->is_apart)
        vms_stack_switch(thread, &task->set_aside, NULL);
    task->floor = (size_t)(thread->head.top - thread->frames) + 1;
    vms_stack_resume(thread, &task->stack);
    vms__request_take_given(thread);
}

vms__frame *vms__task_floor(vms_thread *thread) {
    const vms_task *task = thread->tasks.running;
    /* The task's floor moves down when a region beneath it ends. */
    vms__frame *frame = thread->frames + vms__min(task ? task->floor : 0,
                                                  (size_t)(thread->head.top - thread->frames));
    while (frame->token != VMS__TOKEN_FLOOR)
        frame--;
    return frame;
}

void vms_task_enter(vms_thread *thread, vms_task *task) { begin_turn(thread, task, false); }

void vms_task_enter_apart(vms_thread *thread, vms_task *task) { begin_turn(thread, task, true); }

/* Takes over the reference, unless there is no memory. */
static bool put_region_first(vms_stack *stack, vms__open_region region) {
    vms__open_regions *regions = &stack->regions;
    if (!VMS__RESERVE(stack->frames, stack->capacity, stack->count + 1) ||
        !VMS__RESERVE(regions->all, regions->capacity, regions->count + 1))
        return false;
    memmove(stack->frames + 1, stack->frames, stack->count++ * sizeof *stack->frames);
    stack->frames[0] = (vms__saved_frame){VMS__TOKEN_REGION, region.instance->region, false};
    for (size_t i = regions->count++; i; i--) {
        regions->all[i] = regions->all[i - 1];
        regions->all[i].frame++;
    }
    region.frame = 0;
    regions->all[0] = region;
    return true;
}

/* Saves the task's frames and regions. An inherited region that the resumer is in too got no frame
 * of the task's in this turn, but the task is still in it afterwards. */
static void save_stack(vms_thread *thread, vms_task *task) {
    vms__open_regions *earlier = &task->earlier_regions, room = *earlier;
    *earlier = task->stack.regions;
    task->stack.regions = room;
    vms__stack_suspend_from(thread, vms__task_floor(thread), &task->stack);
    for (size_t i = earlier->count; i--;) {
        vms__open_region *region = &earlier->all[i];
        if (!region->is_inherited || !region->instance || has_region(task, region->instance) ||
            !vms__region_is_open(thread, region->instance))
            continue;
        if (put_region_first(&task->stack, *region))
            region->instance = NULL;
        else
            vms__thread_lose(thread, VMS__LOSS_INSTANCES, 1);
    }
    vms__regions_clear(earlier);
}

/* The task that was running, or NULL. */
static vms_task *end_turn(vms_thread *thread, bool is_finished) {
    vms_task *task = vms_task_running(thread);
    if (!task)
        return NULL;
    task->is_running = false;
    task->turn_end_ns = vms_now_ns();
    /* The task may be inside coroutines of its own, whose floors go with it. */
    if (is_finished)
        vms__stack_suspend_from(thread, vms__task_floor(thread), NULL);
    else
        save_stack(thread, task);
    thread->tasks.running = task->resumer;
    if (task->is_apart)
        vms_stack_switch(thread, NULL, &task->set_aside);
    vms__regions_clear(&task->set_aside.regions);
    if (is_finished) {
        task->stack.count = 0;
        vms__regions_clear(&task->stack.regions);
    }
    if (!vms__event_begin(thread))
        return NULL;
    if (!task->resumer)
        vms__stalls_turn_ends(thread, task);
    return task;
}

void vms_task_park(vms_thread *thread) { end_turn(thread, false); }

void vms_task_finish(vms_thread *thread) { end_turn(thread, true); }

static vms__node *region_under(vms_thread *thread, vms__node *node, const vms__instance *instance) {
    return instance ? vms__node_under(thread, node, instance->region, VMS__ENTRY_RESTORE, false)
                    : node;
}

/* Needs both locks. The stack of a wait begins with that of the task's waiter, and then has any of
 * the task's regions that the waiter is not in. */
static void begin_wait(vms_thread *thread, vms_task *task, uint64_t now) {
    const vms_task *waiter = vms__waiter_of(task);
    waiter = waiter && waiter->wait.thread == thread->id ? waiter : NULL;
    vms__position base = waiter ? waiter->position : (vms__position){thread->frames->node, 0};
    const vms__open_regions *regions = &task->stack.regions;
    for (size_t i = 0; i < regions->count; i++)
        if (!has_region(waiter, regions->all[i].instance))
            base.node = region_under(thread, base.node, regions->all[i].instance);
    vms__position end = vms__path_follow(thread, &thread->await_path, base, 0, task->await_stack,
                                         task->await_depth);
    vms__wait_begin(task, thread, end, waiter != NULL, now);
}

static void lock_both(vms_thread *thread) {
    pthread_mutex_lock(&thread->lock);
    pthread_mutex_lock(&thread->recording->tasks.lock);
}

static void unlock_both(vms_thread *thread) {
    pthread_mutex_unlock(&thread->recording->tasks.lock);
    pthread_mutex_unlock(&thread->lock);
}

void vms_task_await(vms_thread *thread, const vms_location *stack, size_t depth) {
    if (vms_task_running(thread))
        VMS__POKE(thread->tasks.has_loop, true);
    vms_task *task = end_turn(thread, false);
    if (!task)
        return;
    task->await_depth = VMS__RESERVE(task->await_stack, task->await_capacity, depth) ? depth : 0;
    if (task->await_depth)
        memcpy(task->await_stack, stack, depth * sizeof *stack);
    else if (depth)
        vms__thread_lose(thread, VMS__LOSS_FRAMES, depth);
    vms__replant_if_overgrown(thread);
    lock_both(thread);
    begin_wait(thread, task, task->turn_end_ns);
    unlock_both(thread);
}

/* Tasks that are deadlocked wait for each other, and neither would then gain any time. */
static bool would_close_a_circle(const vms_task *waiter, const vms_task *awaited) {
    while (waiter && waiter != awaited)
        waiter = vms__waiter_of(waiter);
    return waiter != NULL;
}

void vms_task_join(vms_thread *thread, vms_task *waiter, vms_task *awaited) {
    if (!is_for(thread, waiter) || !is_for(thread, awaited) || !vms__event_begin(thread))
        return;
    lock_both(thread);
    if (waiter->link && !vms__waiter_of(awaited) && !would_close_a_circle(waiter, awaited)) {
        bool moves = awaited->link && awaited->wait.thread == thread->id;
        uint64_t now = moves ? vms_now_ns() : 0;
        if (moves)
            vms__wait_end(awaited, now);
        forget_waiter(awaited);
        awaited->stands_on_waiter = false;
        awaited->waiter = waiter;
        awaited->waiters_wait_number = waiter->wait_number;
        waiter->references++;
        if (moves) {
            begin_wait(thread, awaited, now);
            awaited->wait.count = 0;
        }
    }
    unlock_both(thread);
}
