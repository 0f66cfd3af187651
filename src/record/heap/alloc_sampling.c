#include "record/heap/alloc_sampling.h"

/* Gaps vary, so that no pattern of allocations falls into step with them. */
static uint64_t draw_gap(uint64_t *random, uint64_t rate) {
    return rate / 2 + vms__random_below(random, rate + 1);
}

/* Starting partway through a gap keeps short threads from being counted too low. A random moment
 * falls more often in a long gap, so the draw favours those. */
int64_t vms__first_countdown(uint64_t *random, uint64_t rate) {
    uint64_t gap;
    do
        gap = draw_gap(random, rate);
    while (vms__random_below(random, rate + rate / 2) >= gap);
    return (int64_t)vms__random_below(random, gap);
}

int64_t vms__next_countdown(uint64_t *random, uint64_t rate, int64_t countdown) {
    return (countdown < -(int64_t)rate ? 0 : countdown) + (int64_t)draw_gap(random, rate);
}

void vms__alloc_sampling_start(vms_thread *thread) {
    uint64_t rate = thread->recording->options->alloc_rate;
    thread->random = vms__scatter(vms_now_ns() ^ (uintptr_t)thread) | 1;
    if (!(thread->recording->features & VMS_RECORD_ALLOC)) {
        vms__alloc_sampling_stop(thread);
    } else if (rate) {
        thread->head.alloc_exact = vms__smallest_exact_allocation(rate);
        thread->head.alloc_countdown = vms__first_countdown(&thread->random, rate);
    }
}

void vms__alloc_sampling_advance(vms_thread *thread) {
    thread->head.alloc_countdown = vms__next_countdown(
        &thread->random, thread->recording->options->alloc_rate, thread->head.alloc_countdown);
}

/* The next gap begins here and not in vms_alloc, because a VM may drop an allocation that was
 * chosen. The next allocation must not be chosen in its place. */
bool vms__alloc_sampled(vms_thread *thread) {
    vms__alloc_sampling_advance(thread);
    return true;
}

void vms__alloc_sampling_stop(vms_thread *thread) {
    thread->head.alloc_exact = UINT64_MAX;
    thread->head.alloc_countdown = INT64_MAX;
}
