#include "events.h"

#include "adapter.h"
#include "backstop.h"
#include "compat.h"
#include "compiler.h"
#include "exits.h"
#include "guards.h"
#include "headroom.h"
#include "threads.h"

typedef struct subscription {
    const char *name;
    lua_CFunction handler;
    uint8_t bit; /* In the mask of events. */
    bool wanted;
    int key;     /* In LuaJIT's table of handlers. */
    bool shared; /* The program has a handler too, in the registry under this struct's address. */
} subscription;

static int on_trace(lua_State *L);
static int on_exit_from_trace(lua_State *L);
static int on_record(lua_State *L);

enum { TRACE, EXIT, RECORD, SUBSCRIPTIONS };
enum { EVERY_EVENT = 0xff /* LuaJIT then finds out again which events have a handler. */ };

static subscription subscriptions[SUBSCRIPTIONS] = {
    [TRACE] = {"trace", on_trace, .bit = 1 << 1, .wanted = true},
    [EXIT] = {"texit", on_exit_from_trace, .bit = 1 << 3, .wanted = true},
    [RECORD] = {"record", on_record, .bit = 1 << 2}};

static _Atomic(lua_CFunction) original_attach;
static bool muted;

static inline int handle(lua_State *L, const subscription *event, void (*record)(lua_State *)) {
    if (vmj.thread) {
        vmj.busy++;
        vmj_threads_follow();
        record(L);
        vmj.busy--;
    }
    if (event->shared) {
        vml_registry_get(L, event);
        lua_insert(L, 1);
        lua_call(L, lua_gettop(L) - 1, 0);
    }
    return 0;
}

static void take_over(lua_State *L);
static void hand_back(lua_State *L);

static void want_instructions(lua_State *L, bool wanted) {
    if (subscriptions[RECORD].wanted == wanted)
        return;
    hand_back(L);
    subscriptions[RECORD].wanted = wanted;
    take_over(L);
}

static void record_trace(lua_State *L) {
    vmj_backstop_remove(L);
    if (vmj_compiler_event(L) && vmj_layout.events_share_stack)
        want_instructions(L, vmj_backstop_may_be_needed(L));
}

static void record_exit(lua_State *L) { vmj_exit_taken(lua_tointeger(L, 1), lua_tointeger(L, 2)); }

static void watch_instruction(lua_State *L) { vmj_backstop_remove(L); }

static int on_trace(lua_State *L) { return handle(L, &subscriptions[TRACE], record_trace); }

static int on_exit_from_trace(lua_State *L) { return handle(L, &subscriptions[EXIT], record_exit); }

/* The backstop comes last, so that the program's handler never meets it. */
static int on_record(lua_State *L) {
    handle(L, &subscriptions[RECORD], watch_instruction);
    if (vmj.thread && !muted)
        vmj_backstop_place(L);
    return 0;
}

bool vmj_is_event_handler(lua_CFunction function) {
    return function == on_trace || function == on_exit_from_trace || function == on_record;
}

/* An event that the program listens to would be sent without the profiler too. */
static void mute(bool is_tight) {
    if (is_tight && !muted) {
        vmj_backstop_remove(NULL);
        vmj_compiler_missed_events();
        vmj_exits_forget(); /* A flush may be among them. */
        vms_loss(vmj.recording, "stretches of JIT events, while a stack was at its largest size",
                 1);
    }
    muted = is_tight;
    if (!is_tight)
        vmj.global->event_mask = EVERY_EVENT;
    for (subscription *event = subscriptions; event < subscriptions + SUBSCRIPTIONS; event++)
        if (is_tight && !event->shared)
            vmj.global->event_mask &= ~event->bit;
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
        if (event->wanted) {
            vml_registry_get(L, &event->handler);
            lua_rawseti(L, -2, event->key);
        }
    }
    lua_pop(L, 1);
    vmj.global->event_mask = EVERY_EVENT;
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
    mute(muted);
    return 0;
}

void vmj_events_start(lua_State *L) {
    vml_wrap(&original_attach, L, "jit", "attach", attach);
    if (!original_attach) {
        vms_note(vmj.recording, VMS_RECORD_JIT,
                 "This state has no jit.attach, so no trace is seen.");
        return;
    }
    for (subscription *event = subscriptions; event < subscriptions + SUBSCRIPTIONS; event++) {
        find_key(L, event);
        /* Made once, since making it inside an event could set off the collector. */
        lua_pushcfunction(L, event->handler);
        vml_registry_set(L, &event->handler);
    }
    vmj_compiler_start();
    vmj_guards_start();
    vmj_exits_start();
    take_over(L);
    muted = false;
    if (vmj_layout.events_share_stack)
        vmj_headroom_start(L, mute);
}

void vmj_events_stop(lua_State *L) {
    vmj_headroom_stop(L);
    vmj_backstop_remove(NULL);
    hand_back(L);
    vmj.global->event_mask = EVERY_EVENT;
}
