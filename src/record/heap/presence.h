/* With sampled allocations, tells most frees that their object is not tracked. It belongs to the
 * process, so that any thread can ask at any time, without a lock.
 *
 * Every free asks, so the answer must be in the cache. It is one bit, and neighbouring addresses
 * share a cache line: a hash would give each address in use a line of its own. */
#ifndef VMSCOPE_RECORD_HEAP_PRESENCE_H
#define VMSCOPE_RECORD_HEAP_PRESENCE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/shared.h"

enum { VMS__PRESENCE_PLACES = 1 << 17, VMS__BYTES_PER_PRESENCE_PLACE = 16 };

extern uint64_t vms__presence[VMS__PRESENCE_PLACES / 64] __attribute__((visibility("hidden")));

static inline uintptr_t vms__presence_place(uintptr_t address) {
    return address / VMS__BYTES_PER_PRESENCE_PLACE % VMS__PRESENCE_PLACES;
}

static inline bool vms__may_be_present(uintptr_t address) {
    uintptr_t place = vms__presence_place(address);
    return VMS__PEEK(vms__presence[place / 64]) >> place % 64 & 1;
}

/* These need the lock of the live objects. `change` is 1 or -1. */
void vms__presence_change(uintptr_t address, int change);
void vms__presence_clear(void);

#endif
