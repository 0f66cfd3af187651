/* The floor for any profiler that counts calls on a stock Lua: a C hook that does nothing. */
#include <lua.h>

static void do_nothing(lua_State *L, lua_Debug *event) {
    (void)L;
    (void)event;
}

__attribute__((visibility("default"))) int luaopen_empty_hook(lua_State *L) {
    lua_sethook(L, do_nothing, LUA_MASKCALL | LUA_MASKRET, 0);
    return 0;
}
