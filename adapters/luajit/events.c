#include "events.h"

#include "backstop.h"
#include "compat.h"
#include "compiler.h"
#include "exits.h"
#include "guards.h"
#include "threads.h"

/* The program's own handler is in the registry, under this struct's address. */
typedef struct subscription {
    const char *name;
    lua_CFunction handler;
    uint8_t bit;     /* In the mask of events. */
    _Atomic int key; /* In LuaJIT's table of handlers. */
} subscription;

static int on_trace(lua_State *L);
static int on_exit_from_trace(lua_State *L);
static int on_record(lua_State *L);

enum { TRACE, EXIT, RECORD, SUBSCRIPTIONS };
enum { EVERY_EVENT = 0xff /* LuaJIT then finds out again which events have a handler. */ };

static subscription subscriptions[SUBSCRIPTIONS] = {
    [TRACE] = {"trace", on_trace, .bit = 1 << 1},
    [EXIT] = {"texit", on_exit_from_trace, .bit = 1 << 3},
    [RECORD] = {"record", on_record, .bit = 1 << 2}};

static _Atomic(lua_CFunction) original_attach;

static inline int handle(lua_State *L, const subscription *event,
                         void (*record)(vmj_state *, lua_State *)) {
    vmj_state *state = vmj_state_of(L);
    if (!state)
        return 0;
    state->busy++;
    vmj_threads_follow(state);
    record(state, L);
    state->busy--;
    if (state->events.shared & event->bit) {
        vml_registry_get(L, event);
        lua_insert(L, 1);
        lua_call(L, lua_gettop(L) - 1, 0);
    }
    return 0;
}

static void take_over(vmj_state *state, lua_State *L);
static void hand_back(lua_State *L);

static void want_instructions(vmj_state *state, lua_State *L, bool wanted) {
    if (!!(state->events.wanted & subscriptions[RECORD].bit) == wanted)
        return;
    hand_back(L);
    state->events.wanted ^= subscriptions[RECORD].bit;
    take_over(state, L);
}

static void record_trace(vmj_state *state, lua_State *L) {
    vmj_backstop_remove(state, L);
    if (vmj_compiler_event(state, L) && vmj_layout.events_share_stack)
        want_instructions(state, L, vmj_backstop_may_be_needed(state, L));
}

static void record_exit(vmj_state *state, lua_State *L) {
    vmj_exit_taken(state, lua_tointeger(L, 1), lua_tointeger(L, 2));
}

static void watch_instruction(vmj_state *state, lua_State *L) { vmj_backstop_remove(state, L); }

static int on_trace(lua_State *L) { return handle(L, &subscriptions[TRACE], record_trace); }

static int on_exit_from_trace(lua_State *L) { return handle(L, &subscriptions[EXIT], record_exit); }

/* The backstop comes last, so that the program's handler never meets it. */
static int on_record(lua_State *L) {
    handle(L, &subscriptions[RECORD], watch_instruction);
    vmj_state *state = vmj_state_of(L);
    if (state && !state->events.is_muted)
        vmj_backstop_place(state, L);
    return 0;
}

/* An event that the program listens to would be sent without the profiler too. */
void vmj_events_mute(vmj_state *state, bool is_tight) {
    if (is_tight && !state->events.is_muted) {
        vmj_backstop_remove(state, NULL);
        vmj_compiler_missed_events(state);
        vmj_exits_forget(state); /* A flush may be among them. */
        vms_loss(state->recording, "stretches of JIT events, while a stack was at its largest size",
                 1);
    }
    state->events.is_muted = is_tight;
    if (!is_tight)
        state->global->event_mask = EVERY_EVENT;
    for (subscription *event = subscriptions; event < subscriptions + SUBSCRIPTIONS; event++)
        if (is_tight && !(state->events.shared & event->bit))
            state->global->event_mask &= ~event->bit;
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

static void take_over(vmj_state *state, lua_State *L) {
    state->events.shared = 0;
    push_handlers(L);
    for (subscription *event = subscriptions; event < subscriptions + SUBSCRIPTIONS; event++) {
        lua_rawgeti(L, -1, event->key);
        state->events.shared |= lua_isnil(L, -1) ? 0 : event->bit;
        vml_registry_set(L, event);
        if (state->events.wanted & event->bit) {
            vml_registry_get(L, &event->handler);
            lua_rawseti(L, -2, event->key);
        }
    }
    lua_pop(L, 1);
    state->global->event_mask = EVERY_EVENT;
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
    vmj_state *state = vmj_state_of(L);
    if (raises_error || !state || !state->events.is_listening)
        return original_attach(L);
    hand_back(L);
    original_attach(L);
    take_over(state, L);
    vmj_events_mute(state, state->events.is_muted);
    return 0;
}

void vmj_events_start(vmj_state *state, lua_State *L) {
    vml_wrap(&original_attach, L, "jit", "attach", attach);
    if (!original_attach) {
        vms_note(state->recording, VMS_RECORD_JIT,
                 "This state has no jit.attach, so no trace is seen.");
        return;
    }
    for (subscription *event = subscriptions; event < subscriptions + SUBSCRIPTIONS; event++) {
        vmj_namer_hide(event->handler);
        if (!event->key)
            find_key(L, event);
        /* Made once, since making it inside an event could set off the collector. */
        lua_pushcfunction(L, event->handler);
        vml_registry_set(L, &event->handler);
    }
    vmj_compiler_start(state);
    vmj_guards_start();
    state->events = (vmj_events){.is_listening = true,
                                 .wanted = subscriptions[TRACE].bit | subscriptions[EXIT].bit};
    take_over(state, L);
}

void vmj_events_stop(vmj_state *state, lua_State *L) {
    if (!state->events.is_listening)
        return;
    vmj_compiler_stop(state);
    vmj_backstop_remove(state, NULL);
    hand_back(L);
    state->global->event_mask = EVERY_EVENT;
}
