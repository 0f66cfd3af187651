#include "modules.h"

#include "frames.h"

#include <errno.h>
#include <link.h>

static _Atomic(lua_CFunction) original_require;

static int read_count(struct dl_phdr_info *library, size_t size, void *count) {
    (void)size;
    *(uint64_t *)count = library->dlpi_adds;
    return 1;
}

static int require_and_scan(lua_State *L) {
    int results = original_require(L);
    vml_state *state = lua_checkstack(L, 1) ? vml_state_of(L) : NULL;
    uint64_t libraries = 0;
    if (state && dl_iterate_phdr(read_count, &libraries) && libraries != state->libraries) {
        int saved_errno = errno;
        state->libraries = libraries;
        vml_frames_scan(state, L);
        errno = saved_errno;
    }
    return results;
}

/* `require` finds `package` in its upvalue, or in 5.1 in its environment, so the wrapper has the
 * same. */
void vml_modules_open(lua_State *L) {
    int top = lua_gettop(L), globals = top + 1, original = top + 2, upvalues = 0;
    vml_push_module(L, "_G");
    vml_raw_field(L, globals, "require");
    lua_CFunction found = lua_tocfunction(L, original), known = NULL;
    if (found && found != require_and_scan &&
        (atomic_compare_exchange_strong(&original_require, &known, found) || known == found)) {
        lua_pushliteral(L, "require");
        while (lua_checkstack(L, 2) && lua_getupvalue(L, original, upvalues + 1))
            upvalues++;
        lua_pushcclosure(L, require_and_scan, upvalues);
#if LUA_VERSION_NUM == 501
        lua_getfenv(L, original);
        lua_setfenv(L, -2);
#endif
        lua_rawset(L, globals);
    }
    lua_settop(L, top);
}
