/* What the shared `vmscope` module asks of an adapter. The Lua and LuaJIT adapters each define the
 * vml_runtime_ functions. `L` is always the running coroutine. */
#ifndef VML_RUNTIME_H
#define VML_RUNTIME_H

#include "compat.h"

#include <vmscope/vmscope.h>

typedef struct vml_start {
    const vms_options *options; /* NULL for those of `vmscope run`. */
    const char *thread_name;
    bool injected; /* By boot.lua: no frame on the stack is the program's. */
    bool guest;    /* By the module, and not by the program that embeds Lua. */
    bool may_join; /* A recording that another state started will do. */
} vml_start;

/* Runs once for each state, when the module is first opened there. */
void vml_runtime_open(lua_State *L);

/* Starts recording this state. The module releases `*recording`. */
vms_status vml_runtime_start(lua_State *L, const vml_start *start, vms_recording **recording);

/* Gives the recorder whatever the adapter still holds back. Runs before results, pauses and saves,
 * and with `exiting` before os.exit, after which the recorder stops itself. */
void vml_runtime_settle(lua_State *L, bool exiting);

/* Settles, takes the adapter out of this state and stops the recording. Runs once for each start
 * that succeeded, perhaps in a finaliser that lua_close called. */
vms_status vml_runtime_stop(lua_State *L);

/* The thread for a region or a mark, or NULL. The module's own frame must not be on its stack. */
vms_thread *vml_runtime_thread(lua_State *L);

/* See vms_lua_running. */
void vml_runtime_running(lua_State *L);

/* True for the module's own functions, which a profile leaves out. */
bool vml_is_module_function(lua_CFunction function);

#endif
