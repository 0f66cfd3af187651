#include "pauses.h"

#include "calls.h"
#include "heap.h"
#include "state.h"
#include "threads.h"

/* A program that embeds the adapter can resume from C, where no hook could be put back. */
static bool can_rest(const vmj_state *state) {
    return state->is_guest && (state->features & (VMJ_HOOKED | VMS_RECORD_ALLOC | VMS_RECORD_GC));
}

bool vmj_pauses_are_due(const vmj_state *state) {
    return can_rest(state) && state->is_resting != vms_hooks_may_rest(state->recording);
}

void vmj_pauses_follow(vmj_state *state, lua_State *L, bool rests) {
    /* In a finaliser the JIT cannot be turned on or off, so the change waits for a later chance. */
    if (!can_rest(state) || rests == state->is_resting ||
        (state->global->hook_flags & VMJ_HOOK_FINALISING))
        return;
    vmj_threads_follow(state);
    if (rests)
        vmj_heap_rest(state);
    if (state->features & VMJ_HOOKED)
        (rests ? vmj_calls_rest : vmj_calls_wake)(state, L);
    if (!rests)
        vmj_heap_start(state);
    state->is_resting = rests;
}
