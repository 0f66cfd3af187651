#include "headroom.h"

#include "events.h"
#include "state.h"

/* A stack is doubled until it has 65,500 slots, and halved by a collection that finds it mostly
 * unused. */
#define FULL_BYTES ((65500 - 256) * sizeof(vmj_value))

/* A stack starts with its coroutine, and then nil. */
bool vmj_is_full_stack(const vmj_value *block, size_t size) {
    return size >= FULL_BYTES && vmj_holds(block[0], VMJ_COROUTINE) && block[1] == UINT64_MAX;
}

/* LuaJIT may unmute events by itself, so they are muted again at each allocation. A stack that was
 * full before the recording began is not among those counted. */
void vmj_headroom_count(vmj_state *state, int change) {
    size_t count = change < 0 && !state->full_stacks ? 0 : state->full_stacks + (size_t)change;
    if (count || state->full_stacks)
        vmj_events_mute(state, count > 0);
    state->full_stacks = count;
}

size_t vmj_headroom_watched_from(const vmj_state *state) {
    if (!state->events.is_listening || !vmj_layout.events_share_stack)
        return SIZE_MAX;
    return state->full_stacks ? 0 : FULL_BYTES;
}

void vmj_headroom_start(vmj_state *state) {
    const vmj_coroutine *main = state->global->main;
    vmj_headroom_count(state,
                       (size_t)(main->stack_end - main->stack) * sizeof(vmj_value) >= FULL_BYTES);
}
