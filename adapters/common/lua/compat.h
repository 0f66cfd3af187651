/* One spelling for the parts of Lua's API that differ between 5.1, LuaJIT and later versions. */
#ifndef VML_COMPAT_H
#define VML_COMPAT_H

#include <lauxlib.h>
#include <lua.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

static inline int vml_absolute(lua_State *L, int index) {
    return index < 0 && index > LUA_REGISTRYINDEX ? lua_gettop(L) + 1 + index : index;
}

/* Pushes table[key], or nil if there is no table; gives its type. It runs none of the program's
 * code: no metamethod, and no finaliser, as the collection step of lua_pushstring could. */
static inline int vml_raw_field(lua_State *L, int table, const char *key) {
    table = vml_absolute(L, table);
    if (!lua_istable(L, table)) {
        lua_pushnil(L);
    } else if (!lua_getmetatable(L, table)) {
        lua_getfield(L, table, key);
    } else {
        lua_pop(L, 1);
        for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
            if (lua_type(L, -2) == LUA_TSTRING && strcmp(lua_tostring(L, -2), key) == 0) {
                lua_remove(L, -2);
                return lua_type(L, -1);
            }
        }
        lua_pushnil(L);
    }
    return lua_type(L, -1);
}

/* Pushes the table of a loaded module, such as "string" or "_G", or nil; gives its type. */
static inline int vml_push_module(lua_State *L, const char *name) {
    vml_raw_field(L, LUA_REGISTRYINDEX, "_LOADED");
    int type = vml_raw_field(L, -1, name);
    lua_remove(L, -2);
    return type;
}

/* Whether a coroutine has its function, and has yet to be resumed. */
static inline bool vml_is_unstarted(lua_State *L) {
    lua_Debug frame;
    return lua_status(L) == 0 && !lua_getstack(L, 0, &frame) && lua_gettop(L) > 0;
}

static inline bool vml_is_resumable(lua_State *L) {
    return lua_status(L) == LUA_YIELD || vml_is_unstarted(L);
}

static inline void vml_registry_get(lua_State *L, const void *key) {
    lua_pushlightuserdata(L, (void *)key);
    lua_rawget(L, LUA_REGISTRYINDEX);
}

/* Pops a value, and stores it in the registry under `key`. */
static inline void vml_registry_set(lua_State *L, const void *key) {
    lua_pushlightuserdata(L, (void *)key);
    lua_insert(L, -2);
    lua_rawset(L, LUA_REGISTRYINDEX);
}

/* Puts `wrapper` in the place of a library's C function, and that function in `*original`. The
 * wrapper calls it directly, in the same frame, so tracebacks and error messages do not change.
 * False, with no change, if the function is missing or wrapped already, cannot be called that way,
 * or differs from the one that another state gave. */
bool vml_wrap(_Atomic(lua_CFunction) *original, lua_State *L, const char *module, const char *name,
              lua_CFunction wrapper);

/* Pops a wrapper, and puts it in the place of a field of the table at `table`. */
void vml_replace_field(lua_State *L, int table, const char *name);

/* Undoes every vml_wrap and vml_replace_field, except where the program has since put something
 * else. */
void vml_unwrap_all(lua_State *L);

/* False for what is no table, and for one that Redis has made read-only. */
bool vml_is_writable(lua_State *L, int index);

#endif
