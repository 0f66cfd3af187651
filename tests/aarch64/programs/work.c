/* A Lua module whose time is in a function with no frame, under frames of every other kind. */
#include <lauxlib.h>
#include <stdlib.h>
#include <time.h>

static volatile long returns; /* Counting them rules out tail calls. */

__attribute__((noinline)) void work_leaf(void) {
    for (int i = 0; i < 100000; i++)
        returns++;
}

/* Its return address lies further from the end of its frame than 16 bits can count in bytes. */
__attribute__((noinline)) void work_large_frame(void) {
    volatile char room[40000];
    room[0] = 1;
    work_leaf();
    returns += room[0];
}

__attribute__((noinline)) void work_varying_frame(size_t size) {
    volatile char room[size];
    room[0] = 1;
    work_large_frame();
    returns += room[0];
}

/* It runs for the CPU seconds that it is given. */
int work_spin(lua_State *L) {
    clock_t end = clock() + (clock_t)(luaL_checknumber(L, 1) * CLOCKS_PER_SEC);
    while (clock() < end)
        work_varying_frame(1 + (size_t)returns % 100);
    return 0;
}

int work_call_back(lua_State *L) {
    lua_call(L, 0, 0);
    returns++;
    return 0;
}

int work_allocate(lua_State *L) {
    lua_pushlightuserdata(L, malloc((size_t)luaL_checkinteger(L, 1)));
    return 1;
}

int luaopen_work(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"spin", work_spin}, {"call_back", work_call_back}, {"allocate", work_allocate}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
