#include <lauxlib.h>

void work_inner(double seconds);
void work_outer(void (*callback)(void *), void *context);
void work_allocate(size_t bytes);

static void call_back(void *L) { lua_call((lua_State *)L, 0, 0); }

static int outer(lua_State *L) {
    work_outer(call_back, L);
    return 0;
}

__attribute__((noinline)) static void make_tables(lua_State *L) {
    for (int i = 0; i < 1000; i++) {
        lua_newtable(L);
        lua_pop(L, 1);
    }
}

static int inner(lua_State *L) {
    make_tables(L);
    work_inner(lua_tonumber(L, 1));
    work_allocate(3 << 20);
    return 0;
}

int luaopen_lua_work(lua_State *L);
int luaopen_lua_work(lua_State *L) {
    lua_newtable(L);
    lua_pushcfunction(L, outer);
    lua_setfield(L, -2, "outer");
    lua_pushcfunction(L, inner);
    lua_setfield(L, -2, "inner");
    return 1;
}
