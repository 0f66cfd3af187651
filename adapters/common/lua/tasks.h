/* Gives the recorder the turns of coroutines. Each adapter finds the switches, and they must nest.
 *
 * A coroutine is a task only if it can await or inherit a region. Otherwise it has a saved stack if
 * there are calls or regions to save, and else costs nothing. For the state's thread. */
#ifndef VML_TASKS_H
#define VML_TASKS_H

#include "compat.h"

#include <vmscope/vmscope.h>

/* The innermost frames of a wait that are kept. */
enum { VML_AWAIT_FRAMES = 256 };

/* All zero is empty. The adapter sets the first three fields. */
typedef struct vml_tasks {
    vms_thread *thread;
    bool calls;
    bool has_loop; /* The state has an event loop, so its coroutines can await. */
    vms_map followed;
    size_t open_regions; /* Some may have ended with their frames. An adapter adds its own. */
    size_t main_regions; /* Those of the main thread. */
} vml_tasks;

/* Whether a coroutine that is made now is a task. */
static inline bool vml_tasks_are_wanted(const vml_tasks *tasks) {
    return tasks->has_loop || tasks->open_regions;
}

/* Whether `L` has yet to start, and has no task. */
bool vml_task_is_missing(vml_tasks *tasks, lua_State *L);

/* Makes a coroutine for which vml_task_is_missing is true a task of what runs now, at the place
 * given to vms_locate. */
void vml_task_new(vml_tasks *tasks, lua_State *L, vms_fn entry);

void vml_task_enter(vml_tasks *tasks, lua_State *L);

/* Each of these four ends the turn of `L`, which is the last that began. */
void vml_task_finish(vml_tasks *tasks, lua_State *L);
void vml_task_park(vml_tasks *tasks, lua_State *L);
void vml_task_await(vml_tasks *tasks, lua_State *L, vms_fn entry, const vms_location *stack,
                    size_t depth);
/* `L` still runs: it holds an event loop, which has called back on another stack. */
void vml_task_step_aside(vml_tasks *tasks, lua_State *L);

/* See vms_task_join. */
void vml_task_join(vml_tasks *tasks, lua_State *waiter, const void *awaited);

/* These two are for a coroutine that is in no turn. vml_task_abandon is for one that will not be
 * resumed, and ends its regions now. vml_task_forget is for one that is being freed, whose regions
 * have no known end. */
void vml_task_abandon(vml_tasks *tasks, lua_State *L);
void vml_task_forget(vml_tasks *tasks, const void *L);

/* `L` is the coroutine whose turn began last, or NULL for the main thread. */
void vml_task_begin_region(vml_tasks *tasks, lua_State *L, vms_fn region);
bool vml_task_end_region(vml_tasks *tasks, lua_State *L, vms_fn region);

/* For when the call hook goes off: drops the frames above the innermost region or turn. They may
 * return unseen, and must not be charged for the time between a resume and the hook's return. */
void vml_tasks_drop_innermost_frames(vml_tasks *tasks);

/* Forgets every coroutine. */
void vml_tasks_clear(vml_tasks *tasks);

/* Whether a coroutine that yields the top `count` values of `L` waits for something. A generator
 * hands over data. One that waits yields nothing, or a function for its scheduler to call. */
static inline bool vml_yield_awaits(lua_State *L, int count) {
    for (int i = 1; i <= count; i++)
        if (lua_isfunction(L, -i))
            return true;
    return count == 0;
}

#endif
