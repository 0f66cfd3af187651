#ifndef VMSCOPE_LOADER_LUA_BINDING_H
#define VMSCOPE_LOADER_LUA_BINDING_H

/* The function of Lua's API that `caller` would have reached without the loader, or NULL. A process
 * may hold several Luas, told apart by symbol versions or by local scopes, and a call that goes to
 * the wrong one crashes. */
void *loader_lua_binding(const void *caller, const char *name);

#endif
