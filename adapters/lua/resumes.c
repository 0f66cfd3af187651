#include "resumes.h"

#include "coroutines.h"
#include "hosts.h"

static __typeof__(lua_resume) *original;

static vml_state *state_of(lua_State *L) { return lua_checkstack(L, 1) ? vml_state_of(L) : NULL; }

static bool begin_turn(lua_State *L) {
    vml_state *state = vml_is_resumable(L) ? state_of(L) : NULL;
    if (state && L != state->main)
        vml_coroutines_host_resumes(state, L);
    return state && L != state->main;
}

/* The coroutine may have stopped the recording. */
static void end_turn(lua_State *L, int values) {
    vml_state *state = state_of(L);
    if (state)
        vml_coroutines_host_returns(state, L, values);
}

#if LUA_VERSION_NUM == 501
static int resume(lua_State *L, int arguments) {
    bool is_followed = begin_turn(L);
    int status = original(L, arguments), values = lua_gettop(L);
#elif LUA_VERSION_NUM <= 503
static int resume(lua_State *L, lua_State *from, int arguments) {
    bool is_followed = begin_turn(L);
    int status = original(L, from, arguments), values = lua_gettop(L);
#else
static int resume(lua_State *L, lua_State *from, int arguments, int *results) {
    bool is_followed = begin_turn(L);
    int status = original(L, from, arguments, results), values = status == LUA_YIELD ? *results : 0;
#endif
    if (is_followed)
        end_turn(L, values);
    return status;
}

static void redirect(void) { VML_REDIRECT(lua_resume, resume, original); }

void vml_resumes_watch(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, redirect);
}
