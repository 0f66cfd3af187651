#include "regions.h"

#include "session.h"

#include <lualib.h>

atomic_bool vml_regions_are_offered;

/* A program that is not being profiled must not collect region names for ever. */
static vms_fn region_named(lua_State *L) {
    const char *name = luaL_checkstring(L, 1);
    return vml_session_of(L)->attached ? vms_fn_intern(VMS_KIND_REGION, name, NULL, 0) : 0;
}

static int begin_region(lua_State *L) {
    vms_fn region = region_named(L);
    lua_State *running = L;
    vml_tasks *tasks = region ? vml_runtime_tasks(&running) : NULL;
    if (tasks)
        vml_task_begin_region(tasks, running, region);
    return 0;
}

static int end_region(lua_State *L) {
    vms_fn region = region_named(L);
    lua_State *running = L;
    vml_tasks *tasks = region ? vml_runtime_tasks(&running) : NULL;
    lua_pushboolean(L, tasks && vml_task_end_region(tasks, running, region));
    return 1;
}

/* The stack holds the region's name, and then the results or the error. */
static int finish_region(lua_State *L, bool failed) {
    luaL_checkstack(L, LUA_MINSTACK, "too many results");
    end_region(L);
    lua_pop(L, 1);
    return failed ? lua_error(L) : lua_gettop(L) - 1;
}

#if LUA_VERSION_NUM > 501

#if LUA_VERSION_NUM == 502
static int continue_region(lua_State *L) {
    int outcome = lua_getctx(L, NULL);
#else
static int continue_region(lua_State *L, int outcome, lua_KContext context) {
    (void)context;
#endif
    return finish_region(L, outcome != LUA_OK && outcome != LUA_YIELD);
}

static int region(lua_State *L) {
    luaL_checkany(L, 2);
    begin_region(L);
    int outcome = lua_pcallk(L, lua_gettop(L) - 2, LUA_MULTRET, 0, 0, continue_region);
    return finish_region(L, outcome != LUA_OK);
}

static void push_region(lua_State *L) { lua_pushcfunction(L, region); }

static bool is_part_of_region(lua_CFunction function) { return function == region; }

#else

/* The `region` that it is given begins one, and says whether the call needs protection. */
static const char region_source[] =
    "local region, finish, pcall = ...\n"
    "local function call(f, ...) return true, f(...) end\n"
    "return function(name, ...)\n"
    "    return finish(name, (region(name, ...) and pcall or call)(...))\n"
    "end\n";

#ifdef LUA_JITLIBNAME
static bool needs_protection(lua_State *L) {
    (void)L;
    return true;
}
#else
/* 5.1 cannot yield across pcall. But where it can yield at all, nothing in the coroutine catches an
 * error, and the region ends with the coroutine. */
static bool needs_protection(lua_State *L) {
    enum { SEARCHED_LEVELS = 200 }; /* lua_getstack takes time in proportion to the level. */
    bool may_be_caught = lua_pushthread(L);
    lua_Debug frame;
    for (int level = 1; !may_be_caught && lua_getstack(L, level, &frame); level++)
        may_be_caught =
            level == SEARCHED_LEVELS || (lua_getinfo(L, "S", &frame) && frame.what[0] == 'C');
    return may_be_caught;
}
#endif

static int protected_call(lua_State *L) {
    lua_pushboolean(L, 1);
    lua_insert(L, 1);
    if (lua_pcall(L, lua_gettop(L) - 2, LUA_MULTRET, 0) != 0) {
        lua_pushboolean(L, 0);
        lua_replace(L, 1);
    }
    return lua_gettop(L);
}

static int region(lua_State *L) {
    luaL_checkany(L, 2);
    begin_region(L);
    lua_pushboolean(L, needs_protection(L));
    return 1;
}

static int finish(lua_State *L) {
    bool failed = !lua_toboolean(L, 2);
    lua_remove(L, 2);
    return finish_region(L, failed);
}

/* LuaJIT's own pcall can be yielded across. */
static void push_pcall(lua_State *L) {
#ifdef LUA_JITLIBNAME
    vml_push_module(L, "_G");
    int type = vml_raw_field(L, -1, "pcall");
    lua_remove(L, -2);
    if (type == LUA_TFUNCTION)
        return;
    lua_pop(L, 1);
#endif
    lua_pushcfunction(L, protected_call);
}

static void push_region(lua_State *L) {
    if (luaL_loadbuffer(L, region_source, sizeof region_source - 1, VML_OWN_SOURCE) != 0)
        lua_error(L);
    lua_pushcfunction(L, region);
    lua_pushcfunction(L, finish);
    push_pcall(L);
    lua_call(L, 3, 1);
}

static bool is_part_of_region(lua_CFunction function) {
    return function == region || function == finish || function == protected_call;
}

#endif

bool vml_is_region_function(lua_CFunction function) {
    return function == begin_region || function == end_region || is_part_of_region(function);
}

void vml_regions_open(lua_State *L) {
    vml_regions_are_offered = true;
    lua_pushcfunction(L, begin_region);
    lua_setfield(L, -2, "begin_region");
    lua_pushcfunction(L, end_region);
    lua_setfield(L, -2, "end_region");
    push_region(L);
    lua_setfield(L, -2, "region");
}
