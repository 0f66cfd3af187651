#include "roster.h"

#include <sched.h>
#include <time.h>

enum { MAX_STATES = 65536, YIELDS_BEFORE_SLEEP = 16 };

static _Atomic(vml_state *) slots[MAX_STATES];
static atomic_size_t slots_used;
static atomic_uint visitors, last_serial;

bool vml_roster_add(vml_state *state) {
    state->serial = ++last_serial;
    for (size_t slot = 0; slot < MAX_STATES; slot++) {
        vml_state *none = NULL;
        state->slot = slot;
        if (VML_LOAD(slots[slot]) || !atomic_compare_exchange_strong(&slots[slot], &none, state))
            continue;
        size_t used = slots_used;
        while (used <= slot && !atomic_compare_exchange_weak(&slots_used, &used, slot + 1))
            continue;
        return true;
    }
    return false;
}

void vml_roster_remove(vml_state *state) {
    atomic_compare_exchange_strong(&slots[state->slot], &state, NULL);
    vml_roster_await_visitors();
}

void vml_roster_begin_visit(void) { visitors++; }
void vml_roster_end_visit(void) { visitors--; }

/* Yielding gives no turn to a visitor of lower priority. */
void vml_roster_await_visitors(void) {
    for (unsigned tries = 0; visitors; tries++)
        if (tries < YIELDS_BEFORE_SLEEP)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
}

vml_state *vml_roster_next(size_t *slot) {
    vml_state *state = NULL;
    for (size_t used = slots_used; !state && *slot < used; ++*slot)
        state = slots[*slot];
    return state;
}

vml_state *vml_roster_find(size_t slot, uint32_t serial) {
    vml_state *state = slot < MAX_STATES ? slots[slot] : NULL;
    return state && state->serial == serial ? state : NULL;
}

void vml_roster_forget_visitors(void) { visitors = 0; }
