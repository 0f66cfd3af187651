#include "skim.h"

#include "session.h"

PER_THREAD skim_state skim;

static vms_map recorded;
static uint8_t counts[SKIM_PLACES];
static uint64_t rate, random_state;

static uint64_t random_below(uint64_t bound) {
    random_state = random_state * UINT64_C(6364136223846793005) + 1;
    return (random_state >> 32) * bound >> 32;
}

/* No gap is shorter than a block that is sampled here, so each stands for the rate in bytes, as one
 * does that the recorder has chosen. */
static int64_t draw_gap(void) { return (int64_t)(rate / 2 + random_below(rate + 1)); }

void skim_next_gap(void) { skim.countdown += draw_gap(); }

/* The object is chosen if the point falls on its real bytes, which come first. */
bool skim_chooses_object(const void *object, size_t recycled_bytes) {
    if (!skim.largest)
        return recycled_bytes;
    bool is_fresh = (uintptr_t)object - skim.passed < skim.passed_bytes;
    bool is_hit = skim.object_countdown < (int64_t)recycled_bytes;
    if ((skim.object_countdown -= SKIM_LARGEST_RECYCLED) < 0)
        skim.object_countdown += draw_gap();
    skim.passed_bytes = 0;
    skim.skips_objects = true;
    return is_hit && !is_fresh;
}

void skim_start(void) {
    rate = vms_setting_of(session.recording, VMS_SETTING_ALLOC_RATE);
    if (rate / 2 <= SKIM_LARGEST_RECYCLED)
        return;
    random_state = vms_now_ns();
    skim.countdown = (int64_t)random_below(rate);
    skim.object_countdown = (int64_t)random_below(rate);
    skim.largest = rate / 2 - 1;
    memset(skim.is_vacant, UINT8_MAX, sizeof skim.is_vacant);
}

void skim_stop(void) {
    if (skim.largest) {
        memset(&skim, 0, sizeof skim);
        memset(counts, 0, sizeof counts);
    }
    vms_map_clear(&recorded);
}

/* A count that has reached its top stays there, and only makes more frees take the long way. */
static void change_count(uintptr_t address, int change) {
    size_t place = skim_place_of(address);
    if (counts[place] != UINT8_MAX)
        counts[place] += change;
    uint64_t *word = &skim.is_vacant[place / 64], bit = UINT64_C(1) << place % 64;
    *word = counts[place] ? *word & ~bit : *word | bit;
}

/* An object that the collector follows starts after a header. */
static void change_counts(const void *block, int change) {
    change_count((uintptr_t)block, change);
    change_count((uintptr_t)block + 2 * sizeof(void *), change);
}

void skim_remember(const void *block) {
    if (vms_map_get(&recorded, (uintptr_t)block, 0))
        return;
    change_counts(block, +1);
    vms_map_put(&recorded, (uintptr_t)block, 0, true);
}

void skim_forget(const void *block) {
    if (vms_map_remove(&recorded, (uintptr_t)block, 0))
        change_counts(block, -1);
}
