/* A host that knows nothing of vmscope. Its arguments are one of the ways below to use Lua states,
 * and a file that defines the global function `work`. It prints the sum of that function's results.
 */
#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 3, ROUNDS = 20 };

static const char *path;
static atomic_long total;

static void check(lua_State *L, int status) {
    if (status != LUA_OK && status != LUA_YIELD) {
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
        exit(1);
    }
}

static lua_State *make_state(void) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    check(L, luaL_dofile(L, path) ? LUA_ERRRUN : LUA_OK);
    return L;
}

static void *work_once(void *L) {
    lua_getglobal(L, "work");
    check(L, lua_pcall(L, 0, 1, 0));
    total += lua_tointeger(L, -1);
    lua_pop(L, 1);
    return NULL;
}

static void on_threads(void *(*run)(void *), lua_State **states) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, run, states ? states[i] : NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void *make_use_and_close(void *unused) {
    for (int i = 0; i < ROUNDS; i++) {
        lua_State *L = make_state();
        work_once(L);
        lua_close(L);
    }
    return unused;
}

static void brief(void) { on_threads(make_use_and_close, NULL); }

static void *work_often(void *L) {
    for (int i = 0; i < ROUNDS; i++)
        work_once(L);
    return NULL;
}

static void moved(void) {
    lua_State *states[THREADS];
    for (int i = 0; i < THREADS; i++)
        states[i] = make_state();
    on_threads(work_often, states);
    for (int i = 0; i < THREADS; i++)
        lua_close(states[i]);
}

static void side_by_side(void) {
    lua_State *states[THREADS];
    for (int i = 0; i < THREADS; i++)
        states[i] = make_state();
    for (int i = 0; i < THREADS * ROUNDS; i++)
        work_once(states[i % THREADS]);
}

/* One state stays, so the others' objects must leave the census as they close. */
static void beside_one(void) {
    work_once(make_state());
    make_use_and_close(NULL);
}

static void one_by_one(void) { make_use_and_close(NULL); }

static int work_in_other_state(lua_State *L) {
    work_often(lua_touserdata(L, lua_upvalueindex(1)));
    return 0;
}

static void nested(void) {
    lua_State *inner = make_state(), *outer = make_state();
    lua_pushlightuserdata(outer, inner);
    lua_pushcclosure(outer, work_in_other_state, 1);
    lua_setglobal(outer, "other");
    check(outer, luaL_dostring(outer, "local function outside() other() end outside()") ? LUA_ERRRUN
                                                                                        : LUA_OK);
}

static void resumed(void) {
    lua_State *L = make_state();
    for (int i = 0, results; i < THREADS * ROUNDS; i++, lua_pop(L, 1)) {
        lua_State *coroutine = lua_newthread(L);
        lua_getglobal(coroutine, "work");
        check(coroutine, lua_resume(coroutine, NULL, 0, &results));
        total += lua_tointeger(coroutine, -1);
    }
}

static void sandboxed(void) {
    lua_State *L = luaL_newstate();
    luaL_requiref(L, LUA_GNAME, luaopen_base, 1);
    check(L, luaL_dofile(L, path) ? LUA_ERRRUN : LUA_OK);
    for (int i = 0; i < THREADS; i++)
        work_often(L);
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {
        {"brief", brief},           {"moved", moved},           {"side_by_side", side_by_side},
        {"beside_one", beside_one}, {"one_by_one", one_by_one}, {"nested", nested},
        {"resumed", resumed},       {"sandboxed", sandboxed}};
    for (size_t i = 0; count == 3 && i < sizeof ways / sizeof *ways; i++) {
        if (strcmp(arguments[1], ways[i].name) == 0) {
            path = arguments[2];
            ways[i].run();
            return printf("%ld\n", total) < 0;
        }
    }
    return 2;
}
