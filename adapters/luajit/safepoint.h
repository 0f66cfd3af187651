/* Runs a callback before the interpreter's next instruction, by borrowing the state's hook. The
 * hook that was there misses nothing. For the state's thread, signal handlers included. */
#ifndef VMJ_SAFEPOINT_H
#define VMJ_SAFEPOINT_H

#include <lua.h>
#include <stdbool.h>

/* With `in_call`, the innermost frame has only just been made. */
typedef void vmj_safepoint_callback(bool in_call);

void vmj_safepoint_request(vmj_safepoint_callback *callback);
void vmj_safepoint_cancel(void);
bool vmj_is_safepoint_hook(lua_Hook hook);

/* Cancels from one of the compiler's events, where lua_sethook would abort the trace. */
void vmj_safepoint_cancel_quietly(void);

#endif
