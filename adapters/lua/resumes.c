#include "resumes.h"

#include "allocator.h"
#include "binding.h"
#include "borrowing.h"
#include "coroutines.h"
#include "hooks.h"
#include "host.h"
#include "hosts.h"
#include "joining.h"

static __typeof__(lua_resume) *original;
static __typeof__(lua_gethookmask) *original_mask;

static vml_state *state_of(lua_State *L) { return lua_checkstack(L, 1) ? vml_state_of(L) : NULL; }

static bool begin_turn(lua_State *L) {
    if (!vml_is_resumable(L))
        return false;
    vml_state *state = state_of(L);
    if (!state && vml_joining_is_on())
        vml_borrow_hook(L);
    if (!state)
        return true;
    vml_host_notice_fork(state);
    if (L != state->main)
        vml_coroutines_host_resumes(state, L);
    vml_hooks_retake(state, L);
    if (VML_LOAD(state->is_summoned))
        vml_hooks_insist(state, L);
    return true;
}

/* The coroutine may have started the recording, or stopped it. */
static void end_turn(lua_State *L, int values) {
    vml_state *state = state_of(L);
    if (state && L != state->main)
        vml_coroutines_host_returns(state, L, values);
}

/* HAProxy's hook goes by its own mask, which the adapter may have added to. */
static int mask_without_adapter(lua_State *L) {
    void *state;
    bool is_recorded = lua_getallocf(L, &state) == vml_allocate && ((vml_state *)state)->attached;
    return is_recorded ? vml_hooks_guest_mask(state, L) : original_mask(L);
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

static void redirect(void) {
    VML_REDIRECT(lua_resume, resume, original);
    VML_REDIRECT(lua_gethookmask, mask_without_adapter, original_mask);
}

void vml_resumes_watch(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, redirect);
}
