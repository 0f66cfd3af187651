#include <lauxlib.h>
#include <lualib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <vmscope/lua.h>

#include <cmocka.h>

static lua_State *attached_state(const char *features) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    vms_options *options = vms_options_new();
    vms_options_set(options, "record", features);
    vms_options_set(options, "rate", "1000");
    assert_int_equal(vms_lua_attach(L, "script", options), VMS_OK);
    vms_options_free(options);
    return L;
}

static void keep_work(void *found, const vms_result *result) {
    if (result->info.name && strcmp(result->info.name, "work") == 0)
        *(vms_result *)found = *result;
}

static void add_calls_of_work(void *calls, const vms_result *result) {
    if (result->info.name && strcmp(result->info.name, "work") == 0)
        *(uint64_t *)calls += result->calls;
}

/* Resumes coroutines from C and lets them be collected, which leaves LuaJIT pointing at them. */
static vms_result result_of_work(const char *features) {
    lua_State *L = attached_state(features);
    vms_recording *recording = vms_active();
    assert_int_equal(luaL_dostring(L, "function work()\n"
                                      "  local x = {0}\n"
                                      "  for i = 1, 1e6 do x[1] = x[1] + i % 7 end\n"
                                      "  coroutine.yield()\n"
                                      "end"),
                     0);
    for (int i = 0; i < 50; i++) {
        lua_State *coroutine = lua_newthread(L);
        lua_getglobal(coroutine, "work");
        assert_int_equal(lua_resume(coroutine, 0), LUA_YIELD);
        lua_pop(L, 1);
        lua_gc(L, LUA_GCCOLLECT, 0);
        lua_newtable(L);
        lua_pop(L, 1);
    }
    lua_close(L);
    vms_result found = {0};
    assert_int_equal(vms_results(recording, false, keep_work, &found), VMS_OK);
    vms_release(recording);
    return found;
}

static void coroutines_that_the_host_resumes_are_recorded(void **state) {
    (void)state;
    assert_int_equal(result_of_work("calls").calls, 50);
    vms_result sampled = result_of_work("samples,jit,live");
#ifndef __SANITIZE_THREAD__ /* TSan holds signals back until the next call into libc. */
    assert_true(sampled.samples > 0);
#endif
    assert_true(sampled.allocations >= 50);
}

static void a_second_state_joins_and_may_close_before_the_first(void **state) {
    (void)state;
    lua_State *first = attached_state("calls"), *second = attached_state("calls");
    vms_recording *recording = vms_active();
    assert_int_equal(luaL_dostring(second, "function work() end work() work()"), 0);
    lua_close(second);
    assert_int_equal(luaL_dostring(first, "function work() end work()"), 0);
    assert_int_equal(vms_lua_detach(first), VMS_OK);
    lua_close(first);
    uint64_t calls = 0;
    assert_int_equal(vms_results(recording, false, add_calls_of_work, &calls), VMS_OK);
    assert_int_equal(calls, 3);
    vms_release(recording);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(coroutines_that_the_host_resumes_are_recorded),
        cmocka_unit_test(a_second_state_joins_and_may_close_before_the_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
