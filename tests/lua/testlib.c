/* `require "testlib"`: system calls and C-side tricks that stock Lua does not offer. */
#include <lauxlib.h>
#include <lua.h>
#include <signal.h>
#include <sys/select.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double seconds_on(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int push_number(lua_State *L, double number) {
    lua_pushnumber(L, number);
    return 1;
}

static int push_boolean(lua_State *L, int truth) {
    lua_pushboolean(L, truth);
    return 1;
}

static int wall(lua_State *L) { return push_number(L, seconds_on(CLOCK_MONOTONIC)); }
static int cpu(lua_State *L) { return push_number(L, seconds_on(CLOCK_THREAD_CPUTIME_ID)); }

/* The two waits return false if they were cut short. Both take less than a second. */
static int sleep_for(lua_State *L) {
    struct timespec time = {0, (long)(luaL_checknumber(L, 1) * 1e9)};
    return push_boolean(L, nanosleep(&time, NULL) == 0);
}

static int select_for(lua_State *L) {
    struct timeval time = {0, (long)(luaL_checknumber(L, 1) * 1e6)};
    return push_boolean(L, select(0, NULL, NULL, NULL, &time) == 0);
}

static int wait_for_ever(lua_State *L) { return push_number(L, pause()); }

static int spin(lua_State *L) {
    double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + luaL_checknumber(L, 1);
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end)
        for (volatile int i = 0; i < 10000; i++)
            continue;
    return 0;
}

static int fork_process(lua_State *L) { return push_number(L, fork()); }

static int wait_for_child(lua_State *L) {
    int status = -1;
    wait(&status);
    return push_number(L, status);
}

static int run_shell(lua_State *L) {
    execl("/bin/sh", "sh", "-c", luaL_checkstring(L, 1), (char *)NULL);
    return luaL_error(L, "exec failed");
}

static int exit_at_once(lua_State *L) { _exit((int)luaL_checkinteger(L, 1)); }
static int daemonise(lua_State *L) { return push_number(L, daemon(1, 1)); }
static int signal_self(lua_State *L) { return push_number(L, raise((int)luaL_checkinteger(L, 1))); }
static int change_directory(lua_State *L) { return push_number(L, chdir(luaL_checkstring(L, 1))); }

static int close_descriptors(lua_State *L) {
    (void)L;
    closefrom(STDERR_FILENO + 1);
    return 0;
}

static lua_State *interrupted;

static void raise_interrupt(lua_State *L, lua_Debug *event) {
    (void)event;
    lua_sethook(L, NULL, 0, 0);
    luaL_error(L, "interrupted!");
}

static void on_alarm(int number) {
    (void)number;
    lua_sethook(interrupted, raise_interrupt, LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT, 1);
}

/* Raises an error after so many microseconds, in the way that the `lua` command does for Ctrl-C. */
static int interrupt_after(lua_State *L) {
    interrupted = L;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = luaL_checkinteger(L, 1)}, NULL);
    return 0;
}

static void ignore_event(lua_State *L, lua_Debug *event) {
    (void)L;
    (void)event;
}

static int set_c_hook(lua_State *L) {
    lua_sethook(L, lua_toboolean(L, 1) ? ignore_event : NULL, LUA_MASKCOUNT, 100000);
    return 0;
}

static int hears_calls(lua_State *L) {
    lua_pushboolean(L, lua_gethookmask(L) & LUA_MASKCALL);
    return 1;
}

/* Calls each argument in turn and swallows its errors, with no return event in between. */
static int call_each(lua_State *L) {
    for (int i = 1, count = lua_gettop(L); i <= count; i++) {
        lua_pushvalue(L, i);
        lua_pcall(L, 0, 0, 0);
        lua_settop(L, count);
    }
    return 0;
}

/* Resumes each argument once, as a scheduler written in C does. */
static int resume_each(lua_State *L) {
    for (int i = 1; i <= lua_gettop(L); i++) {
#if LUA_VERSION_NUM == 501
        lua_resume(lua_tothread(L, i), 0);
#elif LUA_VERSION_NUM <= 503
        lua_resume(lua_tothread(L, i), L, 0);
#else
        lua_resume(lua_tothread(L, i), L, 0, &(int){0});
#endif
    }
    return 0;
}

/* Yields nothing, whatever its arguments, as a scheduler's own functions do. */
static int suspend(lua_State *L) { return lua_yield(L, 0); }

__attribute__((visibility("default"))) int luaopen_testlib(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"wall", wall},
        {"cpu", cpu},
        {"sleep", sleep_for},
        {"select", select_for},
        {"pause", wait_for_ever},
        {"spin", spin},
        {"fork", fork_process},
        {"wait", wait_for_child},
        {"exec", run_shell},
        {"_exit", exit_at_once},
        {"daemon", daemonise},
        {"raise", signal_self},
        {"chdir", change_directory},
        {"close_descriptors", close_descriptors},
        {"interrupt_after", interrupt_after},
        {"set_c_hook", set_c_hook},
        {"hears_calls", hears_calls},
        {"call_each", call_each},
        {"resume_each", resume_each},
        {"suspend", suspend},
    };
    lua_newtable(L);
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        lua_pushcfunction(L, functions[i].func);
        lua_setfield(L, -2, functions[i].name);
    }
    return 1;
}
