/* A host that knows nothing of vmscope, and runs states.lua in several LuaJIT states. */
#include <luajit-2.1/lauxlib.h>
#include <luajit-2.1/lualib.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 4, STATES_IN_A_THREAD = 25, TURNS = 3000 };

static double call(lua_State *L, const char *name) {
    lua_getglobal(L, name);
    if (lua_pcall(L, 0, 1, 0) != 0)
        abort();
    double result = lua_tonumber(L, -1);
    lua_pop(L, 1);
    return result;
}

static lua_State *open_state(void);

static int run_inner_state(lua_State *outer) {
    lua_State *L = open_state();
    lua_pushnumber(outer, call(L, "inner"));
    lua_close(L);
    return 1;
}

/* Hosts keep their own data in the allocator's context. */
static lua_State *open_state(void) {
    lua_State *L = luaL_newstate();
    void *before, *after;
    lua_getallocf(L, &before);
    luaL_openlibs(L);
    lua_register(L, "run_inner_state", run_inner_state);
    lua_getallocf(L, &after);
    if (before != after || luaL_dofile(L, "states.lua"))
        abort();
    return L;
}

static void *run_brief_states(void *total) {
    for (int i = 0; i < STATES_IN_A_THREAD; i++) {
        lua_State *L = open_state();
        *(double *)total += call(L, "brief");
        lua_close(L);
    }
    return NULL;
}

static double on_threads(void) {
    pthread_t threads[THREADS];
    double totals[THREADS] = {0}, total = 0;
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, run_brief_states, &totals[i]);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        total += totals[i];
    }
    return total;
}

static double in_turns(void) {
    lua_State *first = open_state(), *second = open_state();
    double total = 0;
    for (int i = 0; i < TURNS; i++)
        total += call(first, "light") + call(second, "heavy");
    return total;
}

static void *run_until_told(void *L) {
    call(L, "until_told");
    return NULL;
}

/* One state is busy on a thread of its own, and others come and go, until the input ends. */
static double as_server(void) {
    pthread_t busy;
    pthread_create(&busy, NULL, run_until_told, open_state());
    char line[16];
    do {
        printf("%.0f\n", on_threads());
        fflush(stdout);
    } while (fgets(line, sizeof line, stdin));
    return 0;
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    double total = 0;
    if (strcmp(mode, "threads") == 0)
        total = on_threads() + on_threads();
    else if (strcmp(mode, "turns") == 0)
        total = in_turns();
    else if (strcmp(mode, "server") == 0)
        total = as_server();
    else
        total = call(open_state(), mode);
    printf("%.0f\n", total);
    return 0;
}
