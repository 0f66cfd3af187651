#include "compat.h"

/* The registry's key for the last replacement. Each is a table of these, and leads to the one
 * before. */
static const char replaced_key;
enum { TABLE = 1, NAME, ORIGINAL, WRAPPER, NEXT };

/* Redis adds this to Lua. Writing to such a table is an error, even with lua_rawset. */
extern int lua_isreadonlytable(lua_State *L, int index) __attribute__((weak));

bool vml_is_writable(lua_State *L, int index) {
    return lua_istable(L, index) && !(lua_isreadonlytable && lua_isreadonlytable(L, index));
}

void vml_replace_field(lua_State *L, int table, const char *name) {
    table = vml_absolute(L, table);
    int wrapper = lua_gettop(L), entry = wrapper + 1;
    lua_createtable(L, NEXT, 0);
    lua_pushvalue(L, table);
    lua_rawseti(L, entry, TABLE);
    lua_pushstring(L, name);
    lua_rawseti(L, entry, NAME);
    vml_raw_field(L, table, name);
    lua_rawseti(L, entry, ORIGINAL);
    lua_pushvalue(L, wrapper);
    lua_rawseti(L, entry, WRAPPER);
    vml_registry_get(L, &replaced_key);
    lua_rawseti(L, entry, NEXT);
    vml_registry_set(L, &replaced_key);

    lua_pushstring(L, name);
    lua_insert(L, wrapper);
    lua_rawset(L, table);
}

bool vml_wrap(_Atomic(lua_CFunction) *original, lua_State *L, const char *module, const char *name,
              lua_CFunction wrapper) {
    int top = lua_gettop(L);
    vml_push_module(L, module);
    vml_raw_field(L, -1, name);
    lua_CFunction found = lua_tocfunction(L, -1), known = NULL;
    bool wraps = found && found != wrapper && !lua_getupvalue(L, -1, 1) &&
                 vml_is_writable(L, top + 1) &&
                 (atomic_compare_exchange_strong(original, &known, found) || known == found);
    if (wraps) {
        lua_pushcfunction(L, wrapper);
        vml_replace_field(L, top + 1, name);
    }
    lua_settop(L, top);
    return wraps;
}

void vml_unwrap_all(lua_State *L) {
    vml_registry_get(L, &replaced_key);
    int entry = lua_gettop(L);
    while (lua_istable(L, entry)) {
        for (int part = TABLE; part <= NEXT; part++)
            lua_rawgeti(L, entry, part);
        vml_raw_field(L, entry + TABLE, lua_tostring(L, entry + NAME));
        if (lua_rawequal(L, -1, entry + WRAPPER) && vml_is_writable(L, entry + TABLE)) {
            lua_pushvalue(L, entry + NAME);
            lua_pushvalue(L, entry + ORIGINAL);
            lua_rawset(L, entry + TABLE);
        }
        lua_settop(L, entry + NEXT);
        lua_replace(L, entry);
        lua_settop(L, entry);
    }
    vml_registry_set(L, &replaced_key);
}
