#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <vmscope/lua.h>

static const char work[] = "local function step() return {} end for _ = 1, 1000 do step() end";

static lua_State *new_state(void) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    return L;
}

static vms_status attach(lua_State *L, const char *features) {
    vms_options *options = vms_options_new();
    vms_options_set(options, "record", features);
    vms_status status = vms_lua_attach(L, "test", options);
    vms_options_free(options);
    return status;
}

static void keep_match(void *context, const vms_result *result) {
    vms_result *wanted = context;
    if (strcmp(result->info.name, wanted->info.name) == 0)
        *wanted = *result;
}

static vms_result result_of(vms_recording *recording, const char *name) {
    vms_result wanted = {.info.name = name};
    assert_int_equal(vms_results(recording, false, keep_match, &wanted), VMS_OK);
    return wanted;
}

static void default_options_record_nothing_outside_the_command(void **unused) {
    (void)unused;
    lua_State *L = new_state();
    assert_int_equal(vms_lua_attach(L, "test", NULL), VMS_OFF);
    assert_null(lua_gethook(L));
    assert_int_equal(vms_lua_detach(L), VMS_OFF);
    lua_close(L);
}

static void attaching_or_detaching_twice_is_refused(void **unused) {
    (void)unused;
    lua_State *L = new_state();
    assert_int_equal(attach(L, "calls"), VMS_OK);
    assert_int_equal(attach(L, "calls"), VMS_ALREADY_STARTED);
    assert_int_equal(vms_lua_detach(L), VMS_OK);
    assert_int_equal(vms_lua_detach(L), VMS_STOPPED);
    assert_null(vms_active());
    lua_close(L);
}

static void *run_own_state(void *failed) {
    lua_State *L = new_state();
    *(bool *)failed = attach(L, "calls") != VMS_OK || luaL_dostring(L, work);
    lua_close(L);
    return NULL;
}

static void states_on_several_threads_share_one_recording(void **unused) {
    (void)unused;
    lua_State *first = new_state();
    assert_int_equal(attach(first, "calls,samples,live,gc"), VMS_OK);
    vms_recording *recording = vms_active();
    pthread_t threads[4];
    bool failed[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, run_own_state, &failed[i]);
    for (int i = 0; i < 4; i++) {
        pthread_join(threads[i], NULL);
        assert_false(failed[i]);
    }
    lua_close(first);
    assert_null(vms_active());
    assert_int_equal(result_of(recording, "step").calls, 4000);
    vms_release(recording);
}

static int lines_seen;

static void count_line(lua_State *L, lua_Debug *event) {
    (void)L;
    lines_seen += event->event == LUA_HOOKLINE ? 1 : 1000000;
}

static void the_hosts_hook_keeps_working_and_is_put_back(void **unused) {
    (void)unused;
    lua_State *L = new_state();
    lua_sethook(L, count_line, LUA_MASKLINE, 0);
    assert_false(luaL_dostring(L, work));
    int unprofiled = lines_seen;
    assert_int_equal(attach(L, "calls"), VMS_OK);
    vms_recording *recording = vms_active();
    lines_seen = 0;
    assert_false(luaL_dostring(L, work));
    assert_int_equal(lines_seen, unprofiled);
    vms_lua_detach(L);
    assert_true(lua_gethook(L) == count_line && lua_gethookmask(L) == LUA_MASKLINE);
    assert_int_equal(result_of(recording, "step").calls, 1000);
    vms_release(recording);
    lua_close(L);
}

typedef struct wrapper {
    lua_Alloc inner;
    void *data;
} wrapper;

static void *pass_on(void *data, void *block, size_t old_bytes, size_t bytes) {
    const wrapper *w = data;
    return w->inner(w->data, block, old_bytes, bytes);
}

static void an_allocator_put_on_top_of_the_adapters_outlives_it(void **unused) {
    (void)unused;
    lua_State *L = new_state();
    assert_int_equal(attach(L, "calls,alloc"), VMS_OK);
    vms_recording *recording = vms_active();
    wrapper w;
    w.inner = lua_getallocf(L, &w.data);
    lua_setallocf(L, pass_on, &w);
    assert_false(luaL_dostring(L, work));
    vms_lua_detach(L);
    assert_false(luaL_dostring(L, work));
    assert_int_equal(result_of(recording, "step").calls, 1000);
    assert_in_range(result_of(recording, "step").allocations, 1000, 1010);
    vms_release(recording);
    lua_close(L);
}

static int thread_cpu(lua_State *L) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    lua_pushnumber(L, (double)time.tv_sec + (double)time.tv_nsec / 1e9);
    return 1;
}

static void samples_follow_a_coroutine_that_the_host_resumes(void **unused) {
    (void)unused;
    lua_State *L = new_state();
    assert_int_equal(attach(L, "samples"), VMS_OK);
    vms_recording *recording = vms_active();
    lua_State *coroutine = lua_newthread(L);
    lua_register(L, "cpu", thread_cpu);
    luaL_loadstring(coroutine, "local function busy() local stop = cpu() + 0.1\n"
                               "while cpu() < stop do for _ = 1, 1e4 do end end end busy()");
    vms_lua_running(coroutine);
    assert_int_equal(lua_resume(coroutine, L, 0, &(int){0}), LUA_OK);
    vms_lua_running(L);
    lua_close(L);
    /* TSan holds a signal back until the next call of the C library. */
    assert_true(result_of(recording, "busy").samples + result_of(recording, "cpu").samples > 0);
    vms_release(recording);
}

static const char task[] = "function task() local stop = cpu() + 0.002\n"
                           "while cpu() < stop do for _ = 1, 5000 do end end end";
enum { SHORT_THREADS = 150, TASK_NS = 2000000 };

static lua_State *state_with_task(void) {
    lua_State *L = new_state();
    lua_register(L, "cpu", thread_cpu);
    assert_false(luaL_dostring(L, task));
    assert_int_equal(attach(L, "samples"), VMS_OK);
    return L;
}

static void *run_task(void *shared) {
    lua_State *L = shared ? shared : state_with_task();
    vms_lua_running(L);
    lua_getglobal(L, "task");
    lua_call(L, 0, 0);
    if (!shared)
        lua_close(L);
    return NULL;
}

static void run_short_threads(bool share_state) {
    lua_State *L = state_with_task();
    vms_recording *recording = vms_active();
    for (int i = 0; i < SHORT_THREADS; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, run_task, share_state ? L : NULL);
        pthread_join(thread, NULL);
    }
    lua_close(L);
    assert_in_range(result_of(recording, "task").raw_self_ns +
                        result_of(recording, "cpu").raw_self_ns,
                    (uint64_t)SHORT_THREADS * TASK_NS / 2, UINT64_MAX);
    vms_release(recording);
}

static void short_threads_that_take_turns_with_one_state_get_their_time(void **unused) {
    (void)unused;
    run_short_threads(true);
}

static void short_threads_with_a_state_each_get_their_time(void **unused) {
    (void)unused;
    run_short_threads(false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(default_options_record_nothing_outside_the_command),
        cmocka_unit_test(attaching_or_detaching_twice_is_refused),
        cmocka_unit_test(states_on_several_threads_share_one_recording),
        cmocka_unit_test(the_hosts_hook_keeps_working_and_is_put_back),
        cmocka_unit_test(an_allocator_put_on_top_of_the_adapters_outlives_it),
        cmocka_unit_test(samples_follow_a_coroutine_that_the_host_resumes),
        cmocka_unit_test(short_threads_that_take_turns_with_one_state_get_their_time),
        cmocka_unit_test(short_threads_with_a_state_each_get_their_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
