/* What the shared `vmscope` module asks of an adapter. The Lua and LuaJIT adapters each define the
 * vml_runtime_ functions. `L` is always the running coroutine. */
#ifndef VML_RUNTIME_H
#define VML_RUNTIME_H

#include "tasks.h"

#include <vmscope/vmscope.h>

typedef struct vml_start {
    const vms_options *options; /* NULL for those of `vmscope run`. */
    const char *thread_name;
    bool injected; /* The command has started the recording. Unless `adopted`, no frame on the stack
                      is the program's. */
    bool adopted;  /* The host may make more states, so the recording outlasts the last one. */
    bool guest;    /* The module has started the recording, and not the program that embeds Lua. */
    bool may_join; /* A recording that another state started will do. */
} vml_start;

/* Whether to record blocks from malloc. Linked into a program, the adapter would see its own. */
bool vml_records_blocks(const vml_start *start);

/* Runs once for each state, when the module is first opened there. */
void vml_runtime_open(lua_State *L);

/* Starts recording this state. The module releases `*recording`. */
vms_status vml_runtime_start(lua_State *L, const vml_start *start, vms_recording **recording);

/* Gives the recorder whatever the adapter still holds back. Runs before results, pauses and saves,
 * and with `exiting` before os.exit, after which the recorder stops itself. */
void vml_runtime_report_held(lua_State *L, bool exiting);

/* Reports what is held back, takes the adapter out of this state and stops the recording. Runs once
 * for each start that succeeded, perhaps in a finaliser that lua_close called. */
vms_status vml_runtime_stop(lua_State *L);

/* Takes this state's hooks off if it is paused, or puts them back if it is about to resume. Other
 * states follow by themselves, once they run. */
void vml_runtime_follow_pause(lua_State *L, bool resumes);

/* The thread for a mark, or NULL. The module's own frame must not be on its stack. */
vms_thread *vml_runtime_thread(lua_State *L);

/* The state's tasks, for a region, or NULL. Switches are followed from now on, and the turn of `*L`
 * is the last that began. `*L` becomes NULL if it is the main thread. */
vml_tasks *vml_runtime_tasks(lua_State **L);

/* Runs after each `require`. With `has_loop`, that was of a module that runs an event loop. */
void vml_runtime_required(lua_State *L, bool has_loop);

/* See vms_lua_running. */
void vml_runtime_running(lua_State *L);

/* True for the module's own functions, which a profile leaves out. */
bool vml_is_module_function(lua_CFunction function);

#endif
