#include "resumes.h"

#include "adapter.h"
#include "builtins.h"
#include "exits.h"
#include "hosts.h"
#include "nginx.h"
#include "threads.h"
#include "turns.h"

#include <pthread.h>

static __typeof__(lua_resume) *original;

/* LuaJIT leaves the last coroutine that C has resumed as the running one. */
static lua_State *find_resumer(void) {
    vmj_turns_follow();
    const vmj_coroutine *running = vmj_execution_of(vmj.global)->running;
    return (lua_State *)(running->c_frame ? running : vmj.global->main);
}

static __attribute__((noinline)) lua_State *begin_turn(lua_State *L) {
    vmj_threads_follow();
    lua_State *resumer = find_resumer();
    vmj_builtins_watch(resumer);
    vmj.busy++;
    if (vmj.features & VMS_RECORD_JIT)
        vmj_exits_settle_if_due(); /* A server may have no later event, and end by a signal. */
    if (!vmj_nginx_begin_turn(L)) {
        vmj_turns_catch_up(resumer);
        vmj_turns_make_task(L);
        vmj_turn_begin(L, VMJ_TURN_WATCHED);
    }
    vmj.busy--;
    return resumer;
}

static __attribute__((noinline)) void end_turn(lua_State *L, lua_State *resumer) {
    vmj.busy++;
    vmj_execution_of(vmj.global)->running = vmj_coroutine_of(resumer);
    vmj_turns_return_from(L, resumer);
    if (vmj_turns_last() == L && !vmj_nginx_end_turn(L)) {
        if (lua_status(L) == LUA_YIELD && vml_yield_awaits(L, lua_gettop(L)))
            vmj_turn_await();
        else
            vmj_turn_end();
    }
    vmj.busy--;
}

static bool is_for_coroutine(lua_State *L) {
    return vmj_is_recorded(L) && vmj_coroutine_of(L) != vmj.global->main;
}

static int resume(lua_State *L, int arguments) {
    lua_State *resumer = is_for_coroutine(L) && vml_is_resumable(L) ? begin_turn(L) : NULL;
    int status = original(L, arguments);
    /* The coroutine may have stopped the recording, or started one. */
    if (is_for_coroutine(L) && vmj_turns_cover(L) && (resumer || vmj_turns_last() == L))
        end_turn(L, resumer ? resumer : (lua_State *)vmj.global->main);
    return status;
}

static void redirect(void) { VML_REDIRECT(lua_resume, resume, original); }

void vmj_resumes_watch(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, redirect);
}

void vmj_resumes_announce(lua_State *L) {
    if (!vmj_is_recorded(L))
        return;
    vmj_threads_follow();
    lua_State *last = vmj_turns_last();
    if (last != L && is_for_coroutine(last) && !vmj_coroutine_of(last)->c_frame)
        end_turn(last, vmj_coroutine_of(L)->c_frame ? L : (lua_State *)vmj.global->main);
    if (is_for_coroutine(L) && vml_is_resumable(L) && vmj_turns_last() != L)
        begin_turn(L);
}
