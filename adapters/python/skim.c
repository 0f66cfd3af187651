#include "skim.h"

#include "session.h"

PER_THREAD skim_state skim;

static vms_map recorded;
static uint64_t rate, random_state;

static uint64_t random_below(uint64_t bound) {
    random_state = random_state * UINT64_C(6364136223846793005) + 1;
    return (random_state >> 32) * bound >> 32;
}

/* No gap is shorter than a block that is sampled here, so each stands for the rate in bytes, as one
 * does that the recorder has chosen. */
void skim_next_gap(void) { skim.countdown += (int64_t)(rate / 2 + random_below(rate + 1)); }

void skim_start(void) {
    rate = vms_setting_of(session.recording, VMS_SETTING_ALLOC_RATE);
    if (rate / 2 < 2)
        return;
    random_state = vms_now_ns();
    skim.countdown = (int64_t)random_below(rate);
    skim.largest = rate / 2 - 1;
}

void skim_stop(void) {
    if (skim.largest)
        memset(&skim, 0, sizeof skim);
    vms_map_clear(&recorded);
}

/* A count that could not be taken off again stays, and only makes more frees take the long way. */
void skim_remember(const void *block) {
    uint8_t *count = skim_count_of(block);
    if (vms_map_get(&recorded, (uintptr_t)block, 0) || *count == UINT8_MAX)
        return;
    ++*count;
    vms_map_put(&recorded, (uintptr_t)block, 0, true);
}

void skim_forget(const void *block) {
    uint8_t *count = skim_count_of(block);
    if (vms_map_remove(&recorded, (uintptr_t)block, 0) && *count != UINT8_MAX)
        --*count;
}
