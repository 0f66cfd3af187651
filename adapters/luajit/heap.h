/* Wraps the state's allocator, for `alloc`, `live` and `gc`. */
#ifndef VMJ_HEAP_H
#define VMJ_HEAP_H

#include <lua.h>

void vmj_heap_start(lua_State *L);
void vmj_heap_watch_blocks(void);
void vmj_heap_stop(lua_State *L);

/* Reports the newest block. It is held back until LuaJIT has written its type into it, so call this
 * before the call path changes. */
void vmj_heap_settle(void);

#endif
