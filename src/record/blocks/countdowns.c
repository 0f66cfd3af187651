#include "record/blocks/countdowns.h"

#include "record/heap/alloc_sampling.h"

vms__countdown vms__countdowns[1 << VMS__COUNTDOWN_SLOT_BITS];

static uint64_t countdown_rate;
static uint32_t countdown_starts;

static vms__countdown *own_countdown(void) {
    static _Thread_local vms__countdown without_slot;
    uintptr_t thread = vms__thread_pointer(), nobody = 0;
    vms__countdown *slot = vms__countdown_slot(thread);
    if (!VMS__PEEK(slot->owner))
        __atomic_compare_exchange_n(&slot->owner, &nobody, thread, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
    return VMS__PEEK(slot->owner) == thread ? slot : &without_slot;
}

/* The accesses are atomic because nothing that a sanitizer can see orders two owners of a slot. */
bool vms__countdown_chooses(size_t bytes) {
    vms__countdown *own = own_countdown();
    uint64_t rate = VMS__PEEK(countdown_rate), random = VMS__PEEK(own->random);
    int64_t left = VMS__PEEK(own->bytes);
    if (VMS__PEEK(own->start) != VMS__PEEK(countdown_starts)) {
        VMS__POKE(own->start, VMS__PEEK(countdown_starts));
        random = vms__scatter(vms_now_ns() ^ (uintptr_t)own) | 1;
        left = vms__first_countdown(&random, rate);
    }
    bool is_chosen = (left -= (int64_t)bytes) < 0;
    VMS__POKE(own->bytes, is_chosen ? vms__next_countdown(&random, rate, left) : left);
    VMS__POKE(own->random, random);
    return is_chosen;
}

void vms__countdowns_start(uint64_t rate) {
    VMS__POKE(countdown_rate, rate);
    VMS__ADD(countdown_starts, 1);
    for (size_t i = 0; i < sizeof vms__countdowns / sizeof *vms__countdowns; i++)
        if (VMS__PEEK(vms__countdowns[i].owner))
            VMS__POKE(vms__countdowns[i].bytes, 0);
}
