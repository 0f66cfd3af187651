#include "adoption.h"

#include "session.h"

#include <errno.h>

/* The recorder reports a failure to start, and the program then runs unprofiled. */
static int adopt(lua_State *L) {
    vml_start start = {.thread_name = "main", .injected = true, .adopted = true, .may_join = true};
    if (!vml_session_of(L)->attached)
        vml_session_start(L, &start);
    return 0;
}

static int adopt_for_attach(lua_State *L) {
    vml_session_for_attach(L);
    adopt(L);
    if (!vml_session_of(L)->attached)
        vml_session_end_attach(L);
    return 0;
}

static int disown(lua_State *L) {
    vml_session_end_attach(L);
    return 0;
}

bool vml_is_adoption_function(lua_CFunction function) {
    return function == adopt || function == adopt_for_attach || function == disown;
}

static void call_protected(lua_State *L, lua_CFunction function) {
    int saved_errno = errno, top = lua_gettop(L);
    if (lua_checkstack(L, LUA_MINSTACK)) {
#if LUA_VERSION_NUM == 501
        lua_cpcall(L, function, NULL);
#else
        lua_pushcfunction(L, function);
        lua_pcall(L, 0, 0, 0);
#endif
    }
    lua_settop(L, top);
    errno = saved_errno;
}

/* Makes the state of `L` join the recording of `vmscope run`, unless it is being recorded. */
static void adopt_for_run(lua_State *L) { call_protected(L, adopt); }
void vml_adopt_for_attach(lua_State *L) { call_protected(L, adopt_for_attach); }
void vml_disown(lua_State *L) { call_protected(L, disown); }

/* The calls before the first Lua function are those that open libraries. */
static void await_first_script(lua_State *L, lua_Debug *event) {
    if (!lua_getinfo(L, "S", event) || event->what[0] == 'C')
        return;
    lua_sethook(L, NULL, 0, 0);
    adopt_for_run(L);
    if (lua_gethookmask(L) & LUA_MASKCALL)
        lua_gethook(L)(L, event);
}

/* The loader calls this for each new state. Some hosts never call luaL_openlibs. */
VMS_EXPORT void vmscope_lua_created(lua_State *L) {
    lua_sethook(L, await_first_script, LUA_MASKCALL, 0);
}

/* The loader calls this after luaL_openlibs. */
VMS_EXPORT void vmscope_lua_opened(lua_State *L) {
    if (lua_gethook(L) == await_first_script)
        lua_sethook(L, NULL, 0, 0);
    adopt_for_run(L);
}
