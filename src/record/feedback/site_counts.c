/* The space-saving algorithm, with four slots. A type that finds no slot takes over the lightest
 * one, and inherits its weight as `displaced`. So `counts` are lower bounds, the weights add up to
 * the total, and a type with over a quarter of the observations always holds a slot.
 *
 * Readers take no lock. A slot's `displaced` grows each time it changes hands, which shows them a
 * torn slot. The version is for the rare changes that span slots, and is odd during one. Stores
 * release and loads acquire, so readers see the steps in the order written here. */
#include "record/feedback/site_counts.h"

#include <pthread.h>
#include <sched.h>

#include "record/names/registry.h"

enum { SITE_VERSION_STEP = VMS__SITE_ID_MASK + 1, SITE_READ_ATTEMPTS = 64 };

#define SITE_LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define SITE_STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

typedef struct site_slot {
    uint32_t seen, count, displaced;
} site_slot;

static uint32_t site_weight(const vms_site *site, int i) {
    return SITE_LOAD(site->counts[i]) + SITE_LOAD(site->displaced[i]);
}

static void site_step_version(vms_site *site) {
    SITE_STORE(site->fn_and_version, site->fn_and_version + SITE_VERSION_STEP);
}

static void site_set_slot(vms_site *site, int i, site_slot slot) {
    SITE_STORE(site->seen[i], 0);
    SITE_STORE(site->displaced[i], slot.displaced);
    SITE_STORE(site->counts[i], slot.count);
    SITE_STORE(site->seen[i], slot.seen);
}

/* Moves slot `i` to slot 0, which vms_observe counts inline. Slot 0's weight doubles with each
 * promotion, so there are too few for the version to wrap round during a read. */
static void site_promote(vms_site *site, int i) {
    site_slot first = {site->seen[0], site->counts[0], site->displaced[0]};
    site_step_version(site);
    site_set_slot(site, 0, (site_slot){site->seen[i], site->counts[i], site->displaced[i]});
    site_set_slot(site, i, first);
    site_step_version(site);
}

static int site_lightest(const vms_site *site) {
    int lightest = 0;
    for (int i = 1; i < VMS_SITE_WIDTH; i++)
        if (site_weight(site, i) <= site_weight(site, lightest))
            lightest = i;
    return lightest;
}

static inline void site_count(vms_site *site, uint32_t seen, uint32_t count) {
    int i = 0;
    while (i < VMS_SITE_WIDTH && site->seen[i] && site->seen[i] != seen)
        i++;
    if (i == VMS_SITE_WIDTH) {
        i = site_lightest(site);
        site_set_slot(site, i, (site_slot){seen, count, site_weight(site, i)});
    } else {
        SITE_STORE(site->seen[i], seen);
        SITE_STORE(site->counts[i], site->counts[i] + count);
    }
    if (site_weight(site, i) / 2 > site_weight(site, 0))
        site_promote(site, i);
}

bool vms__observe(vms_site *site, uint32_t seen) {
    if (!site->remaining || !seen)
        return site->remaining != 0;
    site_count(site, seen, 1);
    SITE_STORE(site->remaining, site->remaining - 1);
    return site->remaining != 0;
}

static uint32_t site_total(const vms_site *site) {
    uint32_t total = 0;
    for (int i = 0; i < VMS_SITE_WIDTH; i++)
        total += site_weight(site, i);
    return total;
}

/* The writer reads `operand` under the registry lock. */
static void site_mark_bulk(vms_site *site) {
    vms__registry_lock();
    SITE_STORE(site->operand, site->operand | VMS__SITE_IN_BULK);
    vms__registry_unlock();
}

/* When many observations come at once, a rare type must not push out one that is known to be more
 * frequent. */
static uint32_t site_count_many(vms_site *site, uint32_t seen, uint32_t count) {
    bool has_slot = false;
    for (int i = 0; i < VMS_SITE_WIDTH; i++)
        has_slot |= !site->seen[i] || site->seen[i] == seen;
    int lightest = site_lightest(site);
    if (count && seen && (has_slot || count >= site->counts[lightest]))
        site_count(site, seen, count);
    else
        SITE_STORE(site->displaced[lightest], site->displaced[lightest] + count);
    return count;
}

/* A count that is not 0 stays so where there is room, since one observation can change the state.
 */
static uint32_t site_scaled(uint64_t count, double scale, uint32_t room) {
    double scaled = (double)count * scale;
    if (count && scaled < 1)
        scaled = 1;
    return scaled < room ? (uint32_t)scaled : room;
}

bool vms_observe_counts(vms_site *site, const vms_seen_count *counts, size_t length,
                        uint64_t other) {
    if (!site || !site->remaining)
        return false;
    if (!(site->operand & VMS__SITE_IN_BULK))
        site_mark_bulk(site);
    double sum = (double)other;
    for (size_t i = 0; i < length; i++)
        sum += (double)counts[i].count;
    uint32_t room = UINT32_MAX - site_total(site);
    double scale = sum > room ? room / sum : 1;
    uint32_t taken = site_count_many(site, 0, site_scaled(other, scale, room));
    for (size_t i = 0; i < length; i++)
        taken += site_count_many(site, counts[i].seen,
                                 site_scaled(counts[i].count, scale, room - taken));
    SITE_STORE(site->remaining,
               scale == 1 && taken < site->remaining ? site->remaining - taken : 0);
    return site->remaining != 0;
}

void vms__site_restart(vms_site *site, uint32_t limit, bool forget) {
    if (forget) {
        site_step_version(site);
        for (int i = 0; i < VMS_SITE_WIDTH; i++)
            site_set_slot(site, i, (site_slot){0});
        site_step_version(site);
    }
    uint32_t room = UINT32_MAX - site_total(site);
    SITE_STORE(site->remaining, limit < room ? limit : room);
}

/* A slot that keeps changing hands is read as holding only displaced observations. */
static site_slot site_read_slot(const vms_site *site, int i) {
    site_slot slot = {0};
    for (int attempt = 0; attempt < SITE_READ_ATTEMPTS; attempt++) {
        slot.displaced = SITE_LOAD(site->displaced[i]);
        slot.seen = SITE_LOAD(site->seen[i]);
        slot.count = SITE_LOAD(site->counts[i]);
        if (slot.displaced == SITE_LOAD(site->displaced[i]) && (slot.seen || !slot.count))
            return slot;
    }
    return (site_slot){.displaced = slot.displaced ? slot.displaced : 1};
}

/* A type may have moved to another slot during the read, and then comes twice. */
static void site_summary_add(vms_site_summary *summary, site_slot slot) {
    summary->other += slot.displaced;
    summary->total += slot.displaced + slot.count;
    if (!slot.count)
        return;
    int at = 0;
    while (at < VMS_SITE_WIDTH - 1 && summary->seen[at] && summary->seen[at] != slot.seen)
        at++;
    uint32_t count = summary->counts[at] + slot.count;
    for (; at > 0 && summary->counts[at - 1] < count; at--) {
        summary->seen[at] = summary->seen[at - 1];
        summary->counts[at] = summary->counts[at - 1];
    }
    summary->seen[at] = slot.seen;
    summary->counts[at] = count;
}

static vms_site_state site_classify(const vms_site_summary *summary) {
    bool skewed = (uint64_t)summary->counts[0] * 4 >= (uint64_t)summary->total * 3;
    if (summary->other)
        return skewed ? VMS_SITE_SKEWED_MEGAMORPHIC : VMS_SITE_MEGAMORPHIC;
    if (summary->seen[1])
        return skewed ? VMS_SITE_SKEWED_POLYMORPHIC : VMS_SITE_POLYMORPHIC;
    return summary->seen[0] ? VMS_SITE_MONOMORPHIC : VMS_SITE_EMPTY;
}

bool vms__site_summarise(const vms_site *site, vms_site_summary *summary) {
    /* The attempts are bounded because the observer may never finish: this could be a signal
     * handler on its thread, or a forked child. */
    for (int attempt = 0; attempt < SITE_READ_ATTEMPTS; attempt++) {
        uint32_t version = SITE_LOAD(site->fn_and_version);
        *summary = (vms_site_summary){.stopped = !SITE_LOAD(site->remaining)};
        for (int i = 0; i < VMS_SITE_WIDTH; i++)
            site_summary_add(summary, site_read_slot(site, i));
        summary->state = site_classify(summary);
        if (!(version & SITE_VERSION_STEP) && version == SITE_LOAD(site->fn_and_version))
            return true;
        sched_yield();
    }
    *summary = (vms_site_summary){.other = 1, .total = 1, .state = VMS_SITE_MEGAMORPHIC};
    return false;
}

void vms_site_read(const vms_site *site, vms_site_summary *summary) {
    if (site)
        vms__site_summarise(site, summary);
    else
        *summary = (vms_site_summary){.stopped = true};
}

bool vms_site_all(const vms_site *site, bool (*predicate)(void *context, const vms_type *type),
                  void *context) {
    vms_site_summary summary;
    vms_site_read(site, &summary);
    if (!summary.total || summary.other || (SITE_LOAD(site->operand) & VMS__SITE_OF_TARGETS))
        return false;
    for (int i = 0; i < VMS_SITE_WIDTH && summary.seen[i]; i++) {
        vms_type type;
        if (!vms_observation_get(summary.seen[i], &type) || !predicate(context, &type))
            return false;
    }
    return true;
}

static uint64_t site_hit_ps, site_miss_ps;

/* The cost of one observation at a site that sees `types` in turn: the best of a few tries. */
static uint64_t site_measure_ps(uint32_t types) {
    enum { OBSERVATIONS = 1000, TRIES = 3 };
    uint64_t best_ns = UINT64_MAX;
    for (int attempt = 0; attempt < TRIES; attempt++) {
        vms_site site = {.remaining = OBSERVATIONS};
        uint64_t start = vms_now_ns();
        for (uint32_t seen = 1; vms_observe(&site, seen);)
            seen = seen % types + 1;
        uint64_t elapsed = vms_now_ns() - start;
        best_ns = elapsed < best_ns ? elapsed : best_ns;
    }
    return best_ns * 1000 / OBSERVATIONS;
}

static void site_measure_costs(void) {
    site_hit_ps = site_measure_ps(1);
    site_miss_ps = site_measure_ps(VMS_SITE_WIDTH + 1);
}

uint64_t vms__site_cost_ps(const vms_site *site) {
    if (site->operand & VMS__SITE_IN_BULK)
        return 0;
    static pthread_once_t measured = PTHREAD_ONCE_INIT;
    pthread_once(&measured, site_measure_costs);
    uint64_t misses = SITE_LOAD(site->displaced[0]);
    for (int i = 1; i < VMS_SITE_WIDTH; i++)
        misses += site_weight(site, i);
    return SITE_LOAD(site->counts[0]) * site_hit_ps + misses * site_miss_ps;
}
