/* Before November 2025, LuaJIT ran the handlers of its events on the program's own stack, and asked
 * for room where it cannot take an error. Near the stack's limit, a program would then overflow
 * early, or die. So this watches the allocator, and says when some stack has its largest size. */
#ifndef VMJ_HEADROOM_H
#define VMJ_HEADROOM_H

#include <lua.h>
#include <stdbool.h>

/* `on_change` runs inside the allocator: at each use of it while there is such a stack, and once
 * when the last one has shrunk or gone. */
void vmj_headroom_start(lua_State *L, void (*on_change)(bool is_tight));
void vmj_headroom_stop(lua_State *L);

#endif
