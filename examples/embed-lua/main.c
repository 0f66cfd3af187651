/* A game loop that embeds Lua. It records a profile only under the command:
 *
 *     vmscope run -- build/examples/embed-lua/embed-lua
 */
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <vmscope/lua.h>

static const char game[] = "local vmscope = require 'vmscope'\n"
                           "local bodies = {}\n"
                           "for i = 1, 200 do bodies[i] = {x = i, speed = 0} end\n"
                           "local function move(body)\n"
                           "  body.speed = body.speed + gravity()\n"
                           "  body.x = body.x + body.speed\n"
                           "end\n"
                           "function update()\n"
                           "  vmscope.begin_region('physics')\n"
                           "  for _, body in ipairs(bodies) do move(body) end\n"
                           "  vmscope.end_region('physics')\n"
                           "end\n";

static int gravity(lua_State *L) {
    lua_pushnumber(L, 9.81 / 60);
    return 1;
}

int main(void) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    lua_register(L, "gravity", gravity);

    vms_status status = vms_lua_attach(L, "game", NULL);
    if (status != VMS_OK && status != VMS_OFF)
        fprintf(stderr, "not profiling: %s\n", vms_error());

    bool failed = luaL_dostring(L, game);
    for (int frame = 0; frame < 1000 && !failed; frame++) {
        lua_getglobal(L, "update");
        failed = lua_pcall(L, 0, 0, 0) != LUA_OK;
    }
    if (failed)
        fprintf(stderr, "%s\n", lua_tostring(L, -1));

    lua_close(L); /* This also finishes the profile. */
    return failed;
}
