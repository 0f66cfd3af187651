#include "modules.h"

#include "runtime.h"

/* The modules that run an event loop. Neovim has luv, and luvit calls it uv. */
static const char *const loops[] = {"luv", "uv", "ngx"};

static _Atomic(lua_CFunction) original_require;

bool vml_modules_have_loop(lua_State *L) {
    bool found = false;
    for (size_t i = 0; i < sizeof loops / sizeof *loops; i++, lua_pop(L, 1))
        found |= vml_push_module(L, loops[i]) == LUA_TTABLE;
    return found;
}

static int require_and_notice(lua_State *L) {
    const char *name = lua_type(L, 1) == LUA_TSTRING ? lua_tostring(L, 1) : "";
    bool has_loop = false;
    for (size_t i = 0; i < sizeof loops / sizeof *loops; i++)
        has_loop |= strcmp(name, loops[i]) == 0;
    int results = original_require(L);
    if (lua_checkstack(L, LUA_MINSTACK))
        vml_runtime_required(L, has_loop);
    return results;
}

/* `require` finds `package` in its upvalue, or in 5.1 in its environment, so the wrapper has the
 * same. */
void vml_modules_open(lua_State *L) {
    int top = lua_gettop(L), globals = top + 1, original = top + 2, upvalues = 0;
    vml_push_module(L, "_G");
    vml_raw_field(L, globals, "require");
    lua_CFunction found = lua_tocfunction(L, original), known = NULL;
    if (found && found != require_and_notice && vml_is_writable(L, globals) &&
        (atomic_compare_exchange_strong(&original_require, &known, found) || known == found)) {
        while (lua_checkstack(L, 2) && lua_getupvalue(L, original, upvalues + 1))
            upvalues++;
        lua_pushcclosure(L, require_and_notice, upvalues);
#if LUA_VERSION_NUM == 501
        lua_getfenv(L, original);
        lua_setfenv(L, -2);
#endif
        vml_replace_field(L, globals, "require");
    }
    lua_settop(L, top);
}
