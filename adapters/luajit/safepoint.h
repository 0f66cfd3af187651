/* Runs a callback before the interpreter's next instruction, by borrowing the state's hook. The
 * hook that was there misses nothing. For the state's thread. */
#ifndef VMJ_SAFEPOINT_H
#define VMJ_SAFEPOINT_H

#include <lua.h>
#include <stdbool.h>

typedef void vmj_safepoint_callback(void);

void vmj_safepoint_request(vmj_safepoint_callback *callback);
void vmj_safepoint_cancel(void);
bool vmj_is_safepoint_hook(lua_Hook hook);

#endif
