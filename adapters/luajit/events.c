#include "events.h"

#include "adapter.h"
#include "compat.h"
#include "compiler.h"
#include "exits.h"
#include "guards.h"
#include "places.h"
#include "safepoint.h"

typedef struct subscription {
    const char *name;
    lua_CFunction handler;
    int key;     /* In LuaJIT's table of handlers. */
    bool shared; /* The program has a handler too, in the registry under this struct's address. */
} subscription;

static int on_trace(lua_State *L);
static int on_exit_from_trace(lua_State *L);

enum { TRACE, EXIT, SUBSCRIPTIONS };

static subscription subscriptions[SUBSCRIPTIONS] = {
    [TRACE] = {.name = "trace", .handler = on_trace},
    [EXIT] = {.name = "texit", .handler = on_exit_from_trace}};

static _Atomic(lua_CFunction) original_attach;

static inline int handle(lua_State *L, const subscription *event, void (*record)(lua_State *)) {
    vmj.busy++;
    if (vmj.thread)
        record(L);
    vmj.busy--;
    if (event->shared) {
        vml_registry_get(L, event);
        lua_insert(L, 1);
        lua_call(L, lua_gettop(L) - 1, 0);
    }
    return 0;
}

static void record_trace(lua_State *L) {
    vmj_safepoint_cancel_quietly(); /* Any hook that fires aborts the trace being recorded. */
    vmj_compiler_event(L);
}

static void record_exit(lua_State *L) { vmj_exit_taken(lua_tointeger(L, 1), lua_tointeger(L, 2)); }

static int on_trace(lua_State *L) { return handle(L, &subscriptions[TRACE], record_trace); }

static int on_exit_from_trace(lua_State *L) { return handle(L, &subscriptions[EXIT], record_exit); }

bool vmj_is_event_handler(lua_CFunction function) {
    return function == on_trace || function == on_exit_from_trace;
}

static void push_handlers(lua_State *L) { luaL_findtable(L, LUA_REGISTRYINDEX, "_VMEVENTS", 0); }

/* The key is a hash of the event's name, which jit.attach reveals in an empty table. */
static void find_key(lua_State *L, subscription *event) {
    push_handlers(L);
    lua_pushnil(L);
    lua_setfield(L, LUA_REGISTRYINDEX, "_VMEVENTS");
    lua_pushcfunction(L, original_attach);
    lua_pushcfunction(L, event->handler);
    lua_pushstring(L, event->name);
    lua_pcall(L, 2, 1, 0);
    push_handlers(L);
    lua_pushnil(L);
    if (lua_next(L, -2)) {
        event->key = (int)lua_tointeger(L, -2);
        lua_pop(L, 2);
    }
    lua_pop(L, 2);
    lua_setfield(L, LUA_REGISTRYINDEX, "_VMEVENTS");
}

static void take_over(lua_State *L) {
    push_handlers(L);
    for (subscription *event = subscriptions; event < subscriptions + SUBSCRIPTIONS; event++) {
        lua_rawgeti(L, -1, event->key);
        event->shared = !lua_isnil(L, -1);
        vml_registry_set(L, event);
        lua_pushcfunction(L, event->handler);
        lua_rawseti(L, -2, event->key);
    }
    lua_pop(L, 1);
}

static void hand_back(lua_State *L) {
    push_handlers(L);
    for (subscription *event = subscriptions; event < subscriptions + SUBSCRIPTIONS; event++) {
        lua_rawgeti(L, -1, event->key);
        if (lua_tocfunction(L, -1) == event->handler) {
            vml_registry_get(L, event);
            lua_rawseti(L, -3, event->key);
        }
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
}

static int attach(lua_State *L) {
    bool raises_error = !lua_isfunction(L, 1) || (!lua_isnoneornil(L, 2) && !lua_isstring(L, 2));
    if (raises_error || !vmj_is_recorded(L) || !(vmj.features & VMS_RECORD_JIT))
        return original_attach(L);
    hand_back(L);
    original_attach(L);
    take_over(L);
    return 0;
}

void vmj_events_start(lua_State *L) {
    vml_wrap(&original_attach, L, "jit", "attach", attach);
    if (!original_attach) {
        vms_note(vmj.recording, VMS_RECORD_JIT,
                 "This state has no jit.attach, so no trace is seen.");
        return;
    }
    find_key(L, &subscriptions[TRACE]);
    find_key(L, &subscriptions[EXIT]);
    vmj_compiler_start();
    vmj_guards_start();
    vmj_places_start();
    vmj_exits_settle();
    take_over(L);
}

void vmj_events_stop(lua_State *L) { hand_back(L); }
