#include "states.h"

struct vmj_slot vmj_slots[VMJ_MAX_STATES];

vmj_state *vmj_states_search(const void *global) {
    size_t home = vmj_home_of(global);
    for (size_t distance = 1; distance <= vmj_slots[home].reach; distance++) {
        const struct vmj_slot *slot = &vmj_slots[(home + distance) % VMJ_MAX_STATES];
        if (slot->global == global)
            return slot->state;
    }
    return NULL;
}
