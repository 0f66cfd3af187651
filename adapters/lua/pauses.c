#include "pauses.h"

#include "calls.h"
#include "coroutines.h"
#include "hooks.h"
#include "jumps.h"

void vml_pauses_choose_hooks(vml_state *state) {
    bool is_awake = !VML_LOAD(state->is_resting);
    state->calls = is_awake && vms_records(state->recording, VMS_RECORD_CALLS);
    state->types = is_awake && vms_records(state->recording, VMS_RECORD_TYPES);
    int mask = state->calls ? LUA_MASKCALL | LUA_MASKRET : state->types ? LUA_MASKCALL : 0;
    VML_STORE(state->hook_mask, mask | (is_awake && vml_jumps_wanted(state) ? LUA_MASKLINE : 0));
}

/* Other coroutines drop the hook at their next event. */
void vml_pauses_follow(vml_state *state, vml_frame innermost, bool rests) {
    if (!state->can_rest || rests == VML_LOAD(state->is_resting))
        return;
    vml_coroutines_switch(state, innermost.L);
    /* A tick must not find the hook wanted and not yet set, and take it for lost. */
    pthread_mutex_lock(&state->coroutine_lock);
    bool was_lent = atomic_exchange(&state->hook_lent, true);
    pthread_mutex_unlock(&state->coroutine_lock);
    state->is_resting = rests;
    vml_pauses_choose_hooks(state);
    VML_STORE(state->fast, NULL);
    VML_STORE(state->hook_lost, false);
    state->last_traced = NULL;
    state->marks.count = 0;
    vml_state_relax_allocator(state);
    if (rests) {
        vml_tasks_drop_innermost_frames(&state->tasks);
        if (vml_hook_is_exclusive(lua_gethook(innermost.L)))
            vml_hooks_set(state, innermost.L, 0);
    } else if (state->hook_mask) {
        if (state->calls)
            vml_calls_rebuild(state, innermost);
        vml_hooks_take_all(state, innermost.L);
    }
    state->hook_lent = was_lent;
    /* Another thread may have resumed just now, and have found the hooks still on. */
    if (rests)
        vml_hooks_announce_pause(state);
}
