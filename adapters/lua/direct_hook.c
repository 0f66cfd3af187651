#include "direct_hook.h"

#include "allocator.h"
#include "calls.h"
#include "events.h"
#include "own_hooks.h"
#include "stack_limit.h"

#include <pthread.h>

/* The caller's token, or for an outermost frame some value that is no frame's. */
static inline uintptr_t token_below(uintptr_t token) {
#if LUA_VERSION_NUM == 501
    return token - 1;
#else
    return (uintptr_t)((const vm_call *)token)->previous;
#endif
}

static inline bool is_on_top(vms_thread *thread, uintptr_t token) {
    if (!vml_is_frame_token(token))
        __builtin_unreachable();
    return vms_top_frame(thread) == token;
}

static inline vms_fn known_running_fn(const vml_state *state, lua_State *L) {
    return (vms_fn)vms_map_get(&state->functions, (uintptr_t)vm_code(vm_of(L)->call->function), 0);
}

/* Calls have a function of their own, so that returns need save no registers. */
static __attribute__((noinline)) void on_call(lua_State *L, lua_Debug *event,
                                              const vml_state *state) {
    vms_fn fn = known_running_fn(state, L);
    vms_thread *thread = state->thread;
    if (!thread)
        __builtin_unreachable();
    uintptr_t token = (uintptr_t)event->i_ci;
    if (VMS_UNLIKELY(!fn || !is_on_top(thread, token_below(token)) || vms_calibration_due(thread) ||
                     vml_is_near_stack_limit(L)))
        vml_general_hook(L, event);
    else if (VMS_UNLIKELY(vml_is_tail_call_51(L, token)))
        vms_tail_call(thread, fn, VMS_TIER_INTERP, token_below(token));
    else
        vms_enter(thread, fn, VMS_TIER_INTERP, token);
}

static __attribute__((noinline)) void on_tail_call(lua_State *L, lua_Debug *event,
                                                   const vml_state *state) {
    vms_fn fn = known_running_fn(state, L);
    uintptr_t token = (uintptr_t)event->i_ci;
    uintptr_t replaced = LUA_VERSION_NUM >= 504 ? token : token_below(token);
    if (fn && is_on_top(state->thread, replaced) && !vms_calibration_due(state->thread))
        vms_tail_call(state->thread, fn, VMS_TIER_INTERP, replaced);
    else
        vml_general_hook(L, event);
}

void vml_direct_hook(lua_State *L, lua_Debug *event) {
    const vm_global *global = vm_of(L)->global;
    const vml_state *state = global->allocator_data;
    if (VMS_UNLIKELY(global->allocate != vml_allocate || VML_LOAD(state->fast) != L ||
                     VML_LOAD(state->runs_on) != vml_this_thread())) {
        vml_general_hook(L, event);
        return;
    }
    vms_thread *thread = state->thread;
    if (!thread)
        __builtin_unreachable();
    if (event->event == LUA_HOOKCALL)
        on_call(L, event, state);
    else if (VMS_LIKELY(event->event == LUA_HOOKRET && is_on_top(thread, (uintptr_t)event->i_ci)))
        vms_exit(thread, (uintptr_t)event->i_ci);
    else if (event->event == LUA_HOOKTAILCALL)
        on_tail_call(L, event, state);
    else if (event->event <= LUA_HOOKCOUNT) /* The rest is 5.1's extra return of a tail call. */
        vml_general_hook(L, event);
}

static void publish_hooks(void) {
    vml_own_hooks = (vml_hook_set){.direct = vml_direct_hook,
                                   .general = vml_general_hook,
                                   .shared = vml_shared_hook,
                                   .borrowed = vml_borrowed_hook};
}

void vml_own_hooks_init(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, publish_hooks);
}
