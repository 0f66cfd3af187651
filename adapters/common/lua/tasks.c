#include "tasks.h"

#include <stdlib.h>

/* A coroutine with one of these has a floor on the recorder's stack during its turns. With calls,
 * every coroutine has. */
typedef struct followed {
    vms_task *task;
    vms_stack *stack; /* If it is no task. */
    size_t open_regions;
    bool has_started;
    bool needs_task; /* It has awaited, or may be in a region. */
} followed;

static followed *find(const vml_tasks *tasks, const void *L) {
    return (followed *)(uintptr_t)vms_map_get(&tasks->followed, (uintptr_t)L, 0);
}

static followed *follow(vml_tasks *tasks, lua_State *L, bool has_started) {
    followed *known = malloc(sizeof *known); /* calloc passes over the allocator's cache. */
    if (known)
        *known = (followed){.has_started = has_started};
    if (known && vms_map_put(&tasks->followed, (uintptr_t)L, 0, (uintptr_t)known))
        return known;
    free(known);
    return NULL;
}

static bool release(void *context, vms_map_entry *entry) {
    followed *known = (followed *)(uintptr_t)entry->value;
    ((vml_tasks *)context)->open_regions -= known->open_regions;
    vms_task_free(known->task);
    vms_stack_free(known->stack);
    free(known);
    return false;
}

void vml_task_forget(vml_tasks *tasks, const void *L) {
    if (find(tasks, L))
        release(tasks,
                &(vms_map_entry){.value = vms_map_remove(&tasks->followed, (uintptr_t)L, 0)});
}

void vml_tasks_clear(vml_tasks *tasks) {
    vms_map_visit(&tasks->followed, release, tasks);
    vms_map_clear(&tasks->followed);
}

void vml_tasks_drop_innermost_frames(vml_tasks *tasks) {
    /* A recorder that has stopped drops no frame. */
    for (uintptr_t top, dropped = VMS_FRAME_BASE;
         (top = vms_top_frame(tasks->thread)) <= INTPTR_MAX && top != dropped; dropped = top)
        vms_exit(tasks->thread, top);
}

bool vml_task_is_missing(vml_tasks *tasks, lua_State *L) {
    if (!vml_is_unstarted(L))
        return false;
    const followed *known = find(tasks, L);
    /* A host may reset a coroutine and use it again. */
    return !known || known->has_started;
}

void vml_task_new(vml_tasks *tasks, lua_State *L, vms_fn entry) {
    vml_task_forget(tasks, L);
    followed *known = follow(tasks, L, false);
    if (known) {
        known->task = vms_task_new(tasks->thread, entry, VMS_TASK_WAKES_APART);
        known->needs_task = tasks->open_regions > 0;
    }
}

void vml_task_enter(vml_tasks *tasks, lua_State *L) {
    followed *known = find(tasks, L);
    if (known)
        known->has_started = true;
    if (known && known->task)
        vms_task_enter(tasks->thread, known->task);
    else if (known || tasks->calls)
        vms_stack_resume(tasks->thread, known ? known->stack : NULL);
}

void vml_task_finish(vml_tasks *tasks, lua_State *L) {
    const followed *known = find(tasks, L);
    if (known && known->task)
        vms_task_finish(tasks->thread);
    else if (known || tasks->calls)
        vms_stack_suspend(tasks->thread, NULL);
    vml_task_forget(tasks, L);
}

/* Frames that cannot be saved are read again when their coroutine next runs. */
static void save_stack(vml_tasks *tasks, followed *known) {
    if (known && !known->stack)
        known->stack = vms_stack_new();
    vms_stack_suspend(tasks->thread, known ? known->stack : NULL);
}

void vml_task_park(vml_tasks *tasks, lua_State *L) {
    followed *known = find(tasks, L);
    if (known && known->task) {
        vms_task_park(tasks->thread);
        /* A generator may have millions of turns, and they would tell nothing. */
        if (!known->needs_task && !tasks->calls)
            vml_task_forget(tasks, L);
    } else if (known || tasks->calls) {
        save_stack(tasks, known ? known : follow(tasks, L, true));
    }
}

void vml_task_step_aside(vml_tasks *tasks, lua_State *L) {
    followed *known = find(tasks, L);
    if (known && known->task) {
        known->needs_task = true;
        vms_task_runs_loop(tasks->thread);
    }
    vml_task_park(tasks, L);
}

/* Makes a task of a running coroutine that began before the event loop did, or as a generator. It
 * keeps the regions that it is in. */
static followed *make_task_in_turn(vml_tasks *tasks, lua_State *L, followed *known, vms_fn entry) {
    bool has_floor = known || tasks->calls;
    vms_task *task = vms_task_new(tasks->thread, entry, VMS_TASK_WAKES_APART);
    if (!task || (!known && !(known = follow(tasks, L, true)))) {
        vms_task_free(task);
        return NULL;
    }
    if (has_floor)
        save_stack(tasks, known);
    vms_stack_free(known->stack);
    *known = (followed){.task = task, .open_regions = known->open_regions, .has_started = true};
    vms_task_enter(tasks->thread, task);
    return known;
}

void vml_task_await(vml_tasks *tasks, lua_State *L, vms_fn entry, const vms_location *stack,
                    size_t depth) {
    followed *known = find(tasks, L);
    if ((!known || !known->task) && !(known = make_task_in_turn(tasks, L, known, entry))) {
        vml_task_park(tasks, L);
        return;
    }
    known->needs_task = true;
    vms_task_await(tasks->thread, stack, depth);
}

void vml_task_join(vml_tasks *tasks, lua_State *waiter, const void *awaited) {
    const followed *outer = find(tasks, waiter), *inner = find(tasks, awaited);
    if (outer && inner)
        vms_task_join(tasks->thread, outer->task, inner->task);
}

void vml_task_abandon(vml_tasks *tasks, lua_State *L) {
    if (!find(tasks, L))
        return;
    vml_task_enter(tasks, L);
    vml_task_finish(tasks, L);
}

void vml_task_begin_region(vml_tasks *tasks, lua_State *L, vms_fn region) {
    followed *known = L ? find(tasks, L) : NULL;
    if (L && !known) {
        if (!(known = follow(tasks, L, true)))
            return;
        if (!tasks->calls)
            vms_stack_resume(tasks->thread, NULL);
    }
    if (known)
        known->needs_task = true;
    ++*(known ? &known->open_regions : &tasks->main_regions);
    tasks->open_regions++;
    vms_span_begin(tasks->thread, region);
}

bool vml_task_end_region(vml_tasks *tasks, lua_State *L, vms_fn region) {
    followed *known = L ? find(tasks, L) : NULL;
    size_t *own = known ? &known->open_regions : L ? NULL : &tasks->main_regions;
    bool has_ended = vms_span_end(tasks->thread, region);
    if (has_ended && own && *own) {
        --*own;
        tasks->open_regions--;
    }
    return has_ended;
}
