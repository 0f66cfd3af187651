#include "state.h"

void vml_state_relax_allocator(vml_state *state) {
    bool records =
        VML_LOAD(state->is_resting) ? state->frees && state->has_recorded : state->allocations;
    state->follows_blocks =
        records || !state->global || VML_LOAD(state->parked) || state->is_called_by_host;
    if (state->is_summoned)
        state->follows_blocks = true;
}
