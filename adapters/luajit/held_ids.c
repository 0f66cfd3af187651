/* A state's thread may be changing these fields, and the state may even be closing. Its memory
 * stays mapped, though, and it is harmless to renew any number. An id that is missed because it has
 * just been stored has just come from the namer, and so lasts for two more rotations. */
#include "held_ids.h"

#include "state.h"

#define PEEK(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)

static void renew_id(vms_fn fn) {
    if (fn)
        vms_fn_renew(fn);
}

static void renew_ids_of(const vmj_state *state) {
    renew_id(PEEK(state->compiler.attempt.fn));
    for (size_t i = 0; i < 1 << VMJ_BATCH_BITS; i++)
        if (PEEK(state->exits.batches[i].key))
            renew_id(PEEK(state->exits.batches[i].fn));
    for (size_t i = 0; i < 1 << VMJ_TALLY_BITS; i++) {
        renew_id(PEEK(state->places.tallies[i].fn));
        renew_id(PEEK(state->places.tallies[i].cause_fn));
    }
    const size_t end = sizeof state->trail.locations / sizeof *state->trail.locations;
    for (size_t i = 1, depth = PEEK(state->trail.depth); i <= depth && i <= end; i++)
        renew_id(PEEK(state->trail.locations[end - i].fn));
}

void vmj_held_ids_renew(void) {
    for (size_t i = 0; i < VMJ_MAX_STATES; i++)
        if (vmj_slots[i].global)
            renew_ids_of(PEEK(vmj_slots[i].state));
}
