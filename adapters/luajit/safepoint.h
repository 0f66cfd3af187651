/* Runs a callback before the interpreter's next instruction, by borrowing the state's hook. The
 * hook that was there misses nothing. For the state's thread. */
#ifndef VMJ_SAFEPOINT_H
#define VMJ_SAFEPOINT_H

#include "states.h"

#include <lua.h>
#include <stdbool.h>

typedef void vmj_safepoint_callback(vmj_state *state);

/* The program's own hook, while the adapter has borrowed its place. */
typedef struct vmj_lent_hook {
    vmj_safepoint_callback *callback;
    lua_Hook hook;
    int mask, count, countdown;
    bool stepping; /* The count hook is borrowed too. */
} vmj_lent_hook;

void vmj_safepoint_request(vmj_state *state, vmj_safepoint_callback *callback);
void vmj_safepoint_cancel(vmj_state *state);
bool vmj_is_safepoint_hook(lua_Hook hook);

#endif
