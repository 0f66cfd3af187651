/* `require "vmscope"`. Wrong arguments and a failed start raise errors. The other controls return
 * nil and a message, so that a program which uses them also runs without the profiler. */
#include "../arrays.h"
#include "adoption.h"
#include "holders.h"
#include "identity.h"
#include "regions.h"
#include "session.h"

#include <stdlib.h>
#include <string.h>
#include <vmscope/lua.h>

static int push_status(lua_State *L, vms_status status) {
    if (status == VMS_OK) {
        lua_pushboolean(L, 1);
        return 1;
    }
    lua_pushnil(L);
    lua_pushstring(L, status == VMS_OFF       ? "nothing is being recorded"
                      : status == VMS_STOPPED ? "the recording has already stopped"
                                              : vms_error());
    return 2;
}

static vms_recording *up_to_date_recording(lua_State *L) {
    vml_session *session = vml_session_of(L);
    if (session->attached)
        vml_runtime_report_held(L, false);
    return session->recording;
}

static int free_options(lua_State *L) {
    vms_options_free(*(vms_options **)lua_touserdata(L, 1));
    return 0;
}

/* The options belong to a userdata on the stack, so that an error does not leak them. */
static vms_options *push_options(lua_State *L) {
    vms_options **box = lua_newuserdata(L, sizeof *box);
    *box = NULL;
    lua_createtable(L, 0, 1);
    lua_pushcfunction(L, free_options);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, -2);
    *box = vms_options_new();
    if (!*box)
        luaL_error(L, "vmscope: not enough memory");
    return *box;
}

static const char *option_text(lua_State *L, const char *name) {
    if (lua_isboolean(L, -1))
        return lua_toboolean(L, -1) ? "1" : "0";
    if (!lua_isstring(L, -1))
        luaL_error(L, "vmscope: option '%s' cannot be a %s", name, luaL_typename(L, -1));
    return lua_tostring(L, -1);
}

static void set_option_text(lua_State *L, vms_options *options, const char *name,
                            const char *text) {
    if (vms_options_set(options, name, text) != VMS_OK)
        luaL_error(L, "vmscope: %s", vms_error());
}

/* The value is on top. A list repeats the option, or for `record` is joined with commas. */
static void set_option(lua_State *L, vms_options *options, const char *name) {
    if (!lua_istable(L, -1)) {
        set_option_text(L, options, name, option_text(L, name));
        return;
    }
    int list = lua_gettop(L);
    bool joined = strcmp(name, "record") == 0;
    lua_pushliteral(L, "");
    for (int i = 1; lua_rawgeti(L, list, i), !lua_isnil(L, -1); i++) {
        const char *text = option_text(L, name);
        if (joined) {
            lua_pushfstring(L, "%s%s%s", lua_tostring(L, list + 1), i > 1 ? "," : "", text);
            lua_replace(L, list + 1);
        } else {
            set_option_text(L, options, name, text);
        }
        lua_pop(L, 1);
    }
    if (joined)
        set_option_text(L, options, name, lua_tostring(L, list + 1));
    lua_settop(L, list);
}

static int start(lua_State *L) {
    bool given = !lua_isnoneornil(L, 1);
    if (given)
        luaL_checktype(L, 1, LUA_TTABLE);
    vms_options *options = push_options(L);
    int box = lua_gettop(L);
    for (lua_pushnil(L); given && lua_next(L, 1); lua_pop(L, 1)) {
        luaL_argcheck(L, lua_type(L, -2) == LUA_TSTRING, 1, "option names must be strings");
        set_option(L, options, lua_tostring(L, -2));
    }
    vml_start request = {.options = options, .thread_name = "main", .guest = true};
    vms_status outcome = vml_session_start(L, &request);
    /* A finaliser that is left to the collector may run at the stack's limit, and fail there. */
    lua_pushnil(L);
    lua_setmetatable(L, box);
    vms_options_free(options);
    if (outcome != VMS_OK)
        return luaL_error(L, "vmscope: %s", vms_error());
    return push_status(L, VMS_OK);
}

static int stop(lua_State *L) { return push_status(L, vml_session_stop(L)); }

static int pause_recording(lua_State *L) {
    vms_status paused = vms_pause(up_to_date_recording(L));
    if (paused == VMS_OK)
        vml_runtime_follow_pause(L, false);
    return push_status(L, paused);
}

static int resume_recording(lua_State *L) {
    vml_runtime_follow_pause(L, true);
    return push_status(L, vms_resume(vml_session_of(L)->recording));
}

static int status(lua_State *L) {
    vml_session *session = vml_session_of(L);
    bool is_paused = vms_is_paused(session->recording);
    /* A program that hears of a resume by the signal may count on the hooks from here on. */
    if (!is_paused)
        vml_runtime_follow_pause(L, true);
    lua_pushstring(L, !session->attached ? "off" : is_paused ? "paused" : "recording");
    return 1;
}

static int census(lua_State *L) {
    vms_recording *recording = up_to_date_recording(L);
    vms_status taken = vms_census(recording);
    if (taken == VMS_OK)
        vml_holders_find(L, recording);
    return push_status(L, taken);
}

static int save(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    return push_status(L, vms_save(up_to_date_recording(L), path));
}

static int trace(lua_State *L) {
    luaL_checktype(L, 1, LUA_TBOOLEAN);
    return push_status(L, vms_trace_enable(vml_session_of(L)->recording, lua_toboolean(L, 1)));
}

static int mark(lua_State *L) {
    const char *text = luaL_checkstring(L, 1);
    vms_trace_mark(vml_runtime_thread(L), text);
    return 0;
}

typedef struct result_list {
    vms_result *items;
    size_t count, capacity;
    bool incomplete;
    const vms_recording *recording;
} result_list;

/* Lua may raise an error at any allocation, and must not jump out of vms_results. */
static void keep_result(void *context, const vms_result *result) {
    result_list *list = context;
    if (GROW(list->items, list->capacity, list->count + 1))
        list->items[list->count++] = *result;
    else
        list->incomplete = true;
}

static void set_count(lua_State *L, const char *key, uint64_t count, bool measured) {
    if (measured) {
        lua_pushinteger(L, (lua_Integer)count);
        lua_setfield(L, -2, key);
    }
}

static int push_results(lua_State *L) {
    static const char *const kinds[] = {"script", "native", "phase", "region"};
    const result_list *list = lua_touserdata(L, 1);
    bool allocations = vms_records(list->recording, VMS_RECORD_ALLOC);
    lua_createtable(L, (int)list->count, 0);
    for (size_t i = 0; i < list->count; i++) {
        const vms_result *result = &list->items[i];
        lua_createtable(L, 0, 8);
        lua_pushstring(L, result->info.name);
        lua_setfield(L, -2, "name");
        lua_pushstring(L, result->info.file);
        lua_setfield(L, -2, "file");
        lua_pushstring(L, kinds[result->info.kind]);
        lua_setfield(L, -2, "kind");
        set_count(L, "line", result->info.line, result->info.line != 0);
        set_count(L, "calls", result->calls, vms_records(list->recording, VMS_RECORD_CALLS));
        set_count(L, "samples", result->samples, vms_records(list->recording, VMS_RECORD_SAMPLES));
        set_count(L, "raw_self_ns", result->raw_self_ns, true);
        set_count(L, "allocations", result->allocations, allocations);
        set_count(L, "allocated_bytes", result->allocated_bytes, allocations);
        lua_rawseti(L, -2, (int)i + 1);
    }
    return 1;
}

static int results(lua_State *L) {
    if (!lua_isnoneornil(L, 1))
        luaL_checktype(L, 1, LUA_TTABLE);
    vml_raw_field(L, 1, "reset");
    bool reset = lua_toboolean(L, -1);
    vms_recording *recording = up_to_date_recording(L);
    result_list list = {.recording = recording};
    lua_pushcfunction(L, push_results);
    lua_pushlightuserdata(L, &list);
    vms_status outcome = vms_results(recording, reset, keep_result, &list);
    bool failed = lua_pcall(L, 1, 1, 0) != 0;
    free(list.items);
    if (failed || list.incomplete)
        return luaL_error(L, "vmscope: not enough memory");
    return outcome == VMS_OK ? 1 : push_status(L, outcome);
}

static const luaL_Reg functions[] = {
    {"start", start},
    {"stop", stop},
    {"pause", pause_recording},
    {"resume", resume_recording},
    {"status", status},
    {"results", results},
    {"save", save},
    {"census", census},
    {"trace", trace},
    {"mark", mark},
    {NULL, NULL},
};

bool vml_is_module_function(lua_CFunction function) {
    for (const luaL_Reg *entry = functions; entry->name; entry++)
        if (entry->func == function)
            return true;
    return function == push_results || function == luaopen_vmscope ||
           vml_is_region_function(function) || vml_is_adoption_function(function);
}

int luaopen_vmscope(lua_State *L) {
    vml_require_own_runtime(L);
    vml_session_of(L);
    lua_newtable(L);
    for (const luaL_Reg *entry = functions; entry->name; entry++) {
        lua_pushcfunction(L, entry->func);
        lua_setfield(L, -2, entry->name);
    }
    vml_regions_open(L);
    lua_pushliteral(L, VMS_VERSION);
    lua_setfield(L, -2, "version");
    return 1;
}
