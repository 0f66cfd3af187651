#include "record/heap/presence.h"

#include <string.h>

uint64_t vms__presence[VMS__PRESENCE_PLACES / 64];

static uint8_t presence_counts[VMS__PRESENCE_PLACES];

/* A count that has reached its limit stays there. That only makes more frees take the lock. */
void vms__presence_change(uintptr_t address, int change) {
    uintptr_t place = vms__presence_place(address);
    if (presence_counts[place] == UINT8_MAX)
        return;
    presence_counts[place] += change;
    uint64_t word = vms__presence[place / 64], bit = UINT64_C(1) << place % 64;
    VMS__POKE(vms__presence[place / 64], presence_counts[place] ? word | bit : word & ~bit);
}

void vms__presence_clear(void) {
    for (size_t word = 0; word < VMS__PRESENCE_PLACES / 64; word++) {
        if (vms__presence[word])
            memset(&presence_counts[word * 64], 0, 64);
        VMS__POKE(vms__presence[word], 0);
    }
}
