#include "record/heap/alloc_sampling.h"

/* Gaps vary, so that no pattern of allocations falls into step with them. None is shorter than an
 * object that can be sampled, so each sample stands for the mean gap. */
static uint64_t draw_gap(vms_thread *thread, uint64_t rate) {
    return rate / 2 + vms__random_below(&thread->random, rate + 1);
}

void vms__alloc_sampling_start(vms_thread *thread) {
    uint64_t rate = thread->recording->options->alloc_rate;
    thread->random = vms__scatter(vms_now_ns() ^ (uintptr_t)thread) | 1;
    if (!(thread->recording->features & VMS_RECORD_ALLOC)) {
        vms__alloc_sampling_stop(thread);
    } else if (rate) {
        /* Starting partway through a gap keeps short threads from being counted too low. A random
         * moment falls more often in a long gap, so the draw favours those. */
        uint64_t gap;
        do
            gap = draw_gap(thread, rate);
        while (vms__random_below(&thread->random, rate + rate / 2) >= gap);
        thread->head.alloc_exact = rate / 2;
        thread->head.alloc_countdown = (int64_t)vms__random_below(&thread->random, gap);
    }
}

void vms__alloc_sampling_advance(vms_thread *thread) {
    uint64_t rate = thread->recording->options->alloc_rate;
    if (thread->head.alloc_countdown < -(int64_t)rate)
        thread->head.alloc_countdown = 0;
    thread->head.alloc_countdown += (int64_t)draw_gap(thread, rate);
}

void vms__alloc_sampling_stop(vms_thread *thread) {
    thread->head.alloc_exact = UINT64_MAX;
    thread->head.alloc_countdown = INT64_MAX;
}
