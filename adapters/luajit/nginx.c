#include "nginx.h"

#include "adapter.h"
#include "hosts.h"
#include "requests.h"
#include "turns.h"

#include <lauxlib.h>
#include <pthread.h>

enum { MOST_AWAITED = 256 };

/* The subkeys of `links`. */
enum { RESUMER, RESUMED };

static bool is_active;
static lua_CFunction nginx_resume, nginx_yield, nginx_spawn, nginx_wait;
static __typeof__(luaL_unref) *original_unref;
static void (*original_reset)(lua_State *L, lua_State *coroutine);

/* Both ways between a suspended coroutine and the one that is inside coroutine.resume for it. */
static vms_map links;

/* The last turn's coroutine has yielded in order to resume the next. */
static bool expects_resumed;

/* The arguments of the last ngx.thread.wait. */
static const void *awaited[MOST_AWAITED];
static int awaited_count;

static lua_State *linked(const void *coroutine, int direction) {
    return (lua_State *)(uintptr_t)vms_map_get(&links, (uintptr_t)coroutine, direction);
}

static lua_State *unlink_from(const void *coroutine, int direction) {
    lua_State *other = linked(coroutine, direction);
    if (other) {
        vms_map_remove(&links, (uintptr_t)coroutine, direction);
        vms_map_remove(&links, (uintptr_t)other, !direction);
    }
    return other;
}

static void link_to_resumer(lua_State *L, lua_State *resumer) {
    if (vms_map_put(&links, (uintptr_t)L, RESUMER, (uintptr_t)resumer) &&
        !vms_map_put(&links, (uintptr_t)resumer, RESUMED, (uintptr_t)L))
        vms_map_remove(&links, (uintptr_t)L, RESUMER);
}

void vmj_nginx_forget(const void *coroutine) {
    unlink_from(coroutine, RESUMER);
    unlink_from(coroutine, RESUMED);
}

static vmj_turn_kind *last_kind(void) { return &vmj_turns.kinds[vmj_turns.chain.length - 1]; }

static bool last_is_resumer(void) { return *last_kind() == VMJ_TURN_YIELDED_TO_RESUME; }

static void wake(lua_State *L) {
    lua_State *outermost = L;
    while (linked(outermost, RESUMER))
        outermost = linked(outermost, RESUMER);
    for (; outermost != L; outermost = unlink_from(outermost, RESUMED))
        vmj_turn_begin(outermost, VMJ_TURN_YIELDED_TO_RESUME);
    vmj_turn_begin(L, VMJ_TURN_WATCHED);
}

bool vmj_nginx_begin_turn(lua_State *L) {
    if (!is_active)
        return false;
    bool is_resumed = expects_resumed && last_is_resumer();
    expects_resumed = false;
    awaited_count = 0;
    if (is_resumed) {
        vmj_turns_make_task(L);
        vmj_turn_begin(L, VMJ_TURN_WATCHED);
        return true;
    }
    while (last_is_resumer() && vmj_turns_last() != L)
        vmj_turn_finish();
    if (vmj_turns_last() == L) {
        *last_kind() = VMJ_TURN_WATCHED;
        return true;
    }
    if (vml_task_is_missing(&vmj.tasks, L))
        vmj_requests_make_task(L);
    wake(L);
    return true;
}

/* Its resumers are suspended with it, and their waits have its own on top. */
static void suspend_with_resumers(lua_State *L, bool awaits) {
    lua_State *outermost = L;
    for (;;) {
        if (awaits)
            vmj_turn_await();
        else
            vmj_turn_park();
        if (!last_is_resumer())
            break;
        link_to_resumer(outermost, vmj_turns_last());
        outermost = vmj_turns_last();
    }
    for (; awaits && linked(outermost, RESUMED); outermost = linked(outermost, RESUMED))
        vml_task_join(&vmj.tasks, outermost, linked(outermost, RESUMED));
}

static const vmj_function *yielding_function(lua_State *L) {
    const vmj_function *function = vmj_function_in(vmj_coroutine_of(L)->base[-2]);
    return function && function->builtin == VMJ_C_FUNCTION ? function : NULL;
}

/* What coroutine.wrap has returned. */
static bool is_wrapped(const vmj_function *function) {
    return function && function->upvalue_count == 1 &&
           vmj_holds(function->upvalues[0], VMJ_COROUTINE);
}

static void name_wrapped(const vmj_function *function) {
    static bool is_named;
    vmj_frame frame = vmj_frame_of(function);
    if (!is_named)
        vms_fn_describe(vmj_name(&vmj.namer, &frame), "coroutine.wrap function", NULL, 0);
    is_named = true;
}

/* An error passes through such a function, and its caller is not resumed. */
static void finish(bool has_failed) {
    do
        vmj_turn_finish();
    while (has_failed && last_is_resumer() && is_wrapped(yielding_function(vmj_turns_last())));
}

bool vmj_nginx_end_turn(lua_State *L) {
    if (!is_active)
        return false;
    const vmj_function *function = lua_status(L) == LUA_YIELD ? yielding_function(L) : NULL;
    lua_CFunction address = function ? function->address : NULL;
    if (lua_status(L) != LUA_YIELD) {
        finish(lua_status(L) != 0);
    } else if (address == nginx_resume || is_wrapped(function)) {
        *last_kind() = VMJ_TURN_YIELDED_TO_RESUME;
        expects_resumed = true;
        if (address != nginx_resume)
            name_wrapped(function);
    } else if (address == nginx_yield) {
        vmj_turn_park();
    } else if (address == nginx_spawn && lua_isthread(L, -1)) {
        *last_kind() = VMJ_TURN_YIELDED_TO_RESUME;
        vmj_turns_make_task(lua_tothread(L, -1));
        suspend_with_resumers(L, false);
    } else {
        suspend_with_resumers(L, true);
        for (int i = 0; i < awaited_count; i++)
            vml_task_join(&vmj.tasks, L, awaited[i]);
    }
    return true;
}

static int wait_for_threads(lua_State *L) {
    int count = 0;
    for (; count < lua_gettop(L) && count < MOST_AWAITED; count++)
        awaited[count] = lua_tothread(L, count + 1);
    int results = nginx_wait(L);
    awaited_count = lua_status(L) == LUA_YIELD ? count : 0;
    return results;
}

/* After ngx.exit, a redirect, a kill or a client's leaving, nginx lets go of a suspended coroutine.
 */
static void let_go(lua_State *L) {
    if (!L || lua_status(L) != LUA_YIELD)
        return;
    vmj.busy++;
    while (vmj_turns_include(L))
        vmj_turn_finish();
    for (; L; L = unlink_from(L, RESUMED))
        vml_task_abandon(&vmj.tasks, L);
    vmj.busy--;
}

static void unref(lua_State *L, int table, int reference) {
    if (vmj_is_recorded(L) && is_active && reference > 0) {
        lua_rawgeti(L, table, reference);
        let_go(lua_tothread(L, -1));
        lua_pop(L, 1);
    }
    original_unref(L, table, reference);
}

static void reset(lua_State *L, lua_State *coroutine) {
    if (vmj_is_recorded(L) && is_active)
        let_go(coroutine);
    original_reset(L, coroutine);
}

static void redirect(void) {
    VML_REDIRECT(luaL_unref, unref, original_unref);
    vms_redirect("lua_resetthread", (void (*)(void))reset, &original_reset);
}

/* A C function in the table on top, or NULL. */
static vmj_function *function_named(lua_State *L, const char *name) {
    vml_raw_field(L, -1, name);
    vmj_function *function = lua_tocfunction(L, -1) ? (vmj_function *)lua_topointer(L, -1) : NULL;
    lua_pop(L, 1);
    return function;
}

static lua_CFunction address_of(lua_State *L, const char *name) {
    const vmj_function *function = function_named(L, name);
    return function ? function->address : NULL;
}

bool vmj_nginx_owns(lua_State *L) {
    vml_push_module(L, "coroutine");
    bool has_scheduler = address_of(L, "__resume") && address_of(L, "__yield");
    bool has_module = vml_push_module(L, "ngx") == LUA_TTABLE;
    lua_pop(L, 2);
    return has_scheduler && has_module;
}

bool vmj_nginx_is_recorded(void) { return is_active; }

void vmj_nginx_start(lua_State *L) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!(is_active = vmj_nginx_owns(L)))
        return;
    vml_push_module(L, "coroutine");
    nginx_resume = address_of(L, "__resume");
    nginx_yield = address_of(L, "__yield");
    vml_push_module(L, "ngx");
    vml_raw_field(L, -1, "thread");
    nginx_spawn = address_of(L, "spawn");
    vmj_function *wait = function_named(L, "wait");
    if (wait && wait->address != wait_for_threads) {
        nginx_wait = wait->address;
        wait->address = wait_for_threads;
    }
    lua_pop(L, 3);
    pthread_once(&once, redirect);
    vmj_requests_start();
}

void vmj_nginx_stop(void) {
    if (is_active)
        vmj_requests_stop();
    is_active = expects_resumed = false;
    vms_map_clear(&links);
}
