/* The state that is being recorded. A process records one LuaJIT state at a time. */
#ifndef VMJ_ADAPTER_H
#define VMJ_ADAPTER_H

#include "namer.h"
#include "tasks.h"

#include <signal.h>
#include <stdatomic.h>
#include <vmscope/vmscope.h>

/* Enough for the deepest stack that LuaJIT allows in one coroutine. */
enum { VMJ_MAX_FRAMES = 1 << 15 };

/* The first four fields are constant while recording. The last four belong to the state's thread.
 */
extern struct vmj_adapter {
    vmj_global *global; /* NULL when nothing is being recorded. */
    vms_recording *recording;
    vms_features features;
    vms_thread *thread;
    _Atomic uint64_t elapsed_ns; /* A coarse clock, which each tick moves on. */

    vmj_namer namer;
    vml_tasks tasks;
    bool watches_builtins;
    volatile sig_atomic_t busy; /* Tells the signal handler that the adapter's own code runs. */
} vmj;

static inline bool vmj_is_recorded(lua_State *L) {
    return vmj_coroutine_of(L)->global == vmj.global;
}

/* An empty stack, in storage that the state's thread shares between all its uses. */
vmj_stack vmj_scratch_stack(uint32_t capacity);

#endif
