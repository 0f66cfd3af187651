/* A host with a closed state, an idle one, and one that waits for input. */
#include <lauxlib.h>
#include <lualib.h>

static lua_State *open_state(void) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    return L;
}

int main(void) {
    lua_State *closed = open_state(), *idle = open_state(), *waiting = open_state();
    lua_close(closed);
    return luaL_dostring(idle, "x = 1") ||
           luaL_dostring(waiting, "local function ask() print() io.stdout:flush() io.read() end\n"
                                  "ask()");
}
