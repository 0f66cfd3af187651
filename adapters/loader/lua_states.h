/* Hands the Lua states that a process makes to the adapter for its Lua or LuaJIT. */
#ifndef VMSCOPE_LOADER_LUA_STATES_H
#define VMSCOPE_LOADER_LUA_STATES_H

#include <stdbool.h>

typedef struct lua_State lua_State;

/* In these two functions, `caller` has just called `function` of Lua's API, which made `L` or
 * opened its libraries. They keep errno. */
void loader_lua_created(lua_State *L, const void *caller, const void *function);
void loader_lua_opened(lua_State *L, const void *caller, const void *function);

/* True if the object that `address` is in holds one of vmscope's Lua adapters. Its states are the
 * adapter's private ones, or those that the program attaches by itself. */
bool loader_lua_has_adapter(const void *address);

#endif
