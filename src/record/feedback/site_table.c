/* Where type-feedback sites are kept, and how they reach the profile. */
#include "record/feedback/site_table.h"

#include <stdlib.h>
#include <string.h>

#include "os/errno_guard.h"
#include "record/feedback/counters.h"
#include "record/feedback/site_counts.h"
#include "record/names/registry.h"

enum { SITE_SLAB_BYTES = 16 << 10, SITES_PER_SLAB = SITE_SLAB_BYTES / sizeof(vms_site) - 1 };

/* A slab is aligned to its size, so that a site finds its slab by its own address. Slabs are never
 * freed. */
typedef struct site_slab {
    struct site_slab *older;
    uint32_t first_slot;
    /* While recording: for each site, a stamp of the state that was last written, or 0. May be
     * NULL. */
    uint32_t *stamps;
    _Alignas(64) vms_site sites[SITES_PER_SLAB];
} site_slab;

_Static_assert(sizeof(site_slab) == SITE_SLAB_BYTES, "a site must fill one cache line");

typedef struct ended_site {
    vms_site state;
    uint32_t slot;
} ended_site;

/* Under the registry lock. */
static struct {
    site_slab *newest;
    vms_site *unused; /* A list, linked through `seen`. */
    uint64_t ended_cost_ps;
    bool recording;
    ended_site *ended; /* Waiting to be written. */
    size_t ended_count;
    size_t ended_capacity;
    uint64_t lost;
    uint64_t written_time_ns;
} site_pool;

static void sites_recycle(vms_site *site) {
    site->operand = 0;
    memcpy(site->seen, &site_pool.unused, sizeof site_pool.unused);
    site_pool.unused = site;
}

static void sites_add_slab(void) {
    site_slab *slab = aligned_alloc(SITE_SLAB_BYTES, SITE_SLAB_BYTES);
    if (!slab)
        return;
    slab->older = site_pool.newest;
    slab->first_slot = slab->older ? slab->older->first_slot + SITES_PER_SLAB : 1;
    slab->stamps = NULL;
    for (int i = SITES_PER_SLAB - 1; i >= 0; i--)
        sites_recycle(&slab->sites[i]);
    site_pool.newest = slab;
}

static vms_site *sites_take(vms_fn fn, uint32_t line, uint32_t operand, uint32_t limit) {
    VMS__KEEP_ERRNO;
    vms__registry_lock();
    if (!site_pool.unused)
        sites_add_slab();
    vms_site *site = site_pool.unused;
    if (site) {
        memcpy(&site_pool.unused, site->seen, sizeof site_pool.unused);
        *site = (vms_site){.remaining = limit,
                           .fn_and_version = fn & VMS__SITE_ID_MASK,
                           .line = line,
                           .operand = operand | VMS__SITE_IN_USE};
    }
    site_pool.lost += !site;
    vms__registry_unlock();
    return site;
}

vms_site *vms_site_new(vms_fn fn, uint32_t line, vms_label operand, uint32_t limit) {
    return sites_take(fn, line, operand & VMS__SITE_ID_MASK, limit);
}

vms_site *vms_target_site_new(vms_fn fn, uint32_t line, vms_label operand, uint32_t limit) {
    return sites_take(fn, line, (operand & VMS__SITE_ID_MASK) | VMS__SITE_OF_TARGETS, limit);
}

/* Keeps for the profile what `site` has seen, since it is about to lose that. */
static void sites_retire(const vms_site *site) {
    site_pool.ended_cost_ps += vms__site_cost_ps(site);
    if (!site_pool.recording)
        return;
    site_slab *slab = (site_slab *)((uintptr_t)site & ~(uintptr_t)(SITE_SLAB_BYTES - 1));
    uint32_t index = (uint32_t)(site - slab->sites);
    if (slab->stamps)
        slab->stamps[index] = 0;
    if (site_pool.ended_count == site_pool.ended_capacity) {
        size_t capacity = site_pool.ended_capacity * 2 + 64;
        ended_site *ended = realloc(site_pool.ended, capacity * sizeof *ended);
        if (!ended) {
            site_pool.lost++;
            return;
        }
        site_pool.ended = ended;
        site_pool.ended_capacity = capacity;
    }
    site_pool.ended[site_pool.ended_count++] = (ended_site){*site, slab->first_slot + index};
}

void vms_site_free(vms_site *site) {
    VMS__KEEP_ERRNO;
    if (!site)
        return;
    vms__registry_lock();
    sites_retire(site);
    sites_recycle(site);
    vms__registry_unlock();
}

void vms_site_rearm(vms_site *site, uint32_t limit, bool forget) {
    VMS__KEEP_ERRNO;
    if (!site)
        return;
    vms__registry_lock();
    if (forget)
        sites_retire(site);
    vms__site_restart(site, limit, forget);
    vms__registry_unlock();
}

uint64_t vms_observe_time_ns(void) {
    vms__registry_lock();
    uint64_t cost_ps = site_pool.ended_cost_ps;
    for (const site_slab *slab = site_pool.newest; slab; slab = slab->older)
        for (const vms_site *site = slab->sites; site < slab->sites + SITES_PER_SLAB; site++)
            cost_ps += site->operand ? vms__site_cost_ps(site) : 0;
    vms__registry_unlock();
    return cost_ps / 1000;
}

static void sites_row(vms__encoder *encoder, uint32_t slot, const vms_site *site,
                      const vms_site_summary *summary, uint32_t flags) {
    flags |= site->operand & VMS__SITE_OF_TARGETS ? VMS__SITE_TARGET : 0;
    flags |= summary->stopped ? VMS__SITE_STOPPED : 0;
    vms_fn fn = __atomic_load_n(&site->fn_and_version, __ATOMIC_RELAXED) & VMS__SITE_ID_MASK;
    vms__row_begin(encoder);
    VMS__NUMBERS(encoder, slot, flags, fn, site->line, site->operand & VMS__SITE_ID_MASK,
                 summary->other);
    for (int i = 0; i < VMS_SITE_WIDTH; i++)
        VMS__NUMBERS(encoder, summary->seen[i], summary->counts[i]);
    vms__row_end(encoder);
    vms__chunk_split_if_large(encoder);
}

static void sites_write_ended(vms__encoder *encoder) {
    for (size_t i = 0; i < site_pool.ended_count; i++) {
        const ended_site *ended = &site_pool.ended[i];
        vms_site_summary summary;
        vms__site_summarise(&ended->state, &summary);
        sites_row(encoder, ended->slot, &ended->state, &summary, VMS__SITE_FINAL);
    }
    site_pool.ended_count = 0;
}

static void sites_write_slab(vms__encoder *encoder, site_slab *slab, bool baseline) {
    if (!slab->stamps)
        slab->stamps = calloc(SITES_PER_SLAB, sizeof *slab->stamps);
    for (uint32_t i = 0; i < SITES_PER_SLAB; i++) {
        const vms_site *site = &slab->sites[i];
        vms_site_summary summary;
        if (!site->operand || !vms__site_summarise(site, &summary) || (baseline && !summary.total))
            continue;
        uint32_t stamp = summary.total * 2 + summary.stopped + 1;
        if (slab->stamps) {
            if (stamp && slab->stamps[i] == stamp)
                continue;
            slab->stamps[i] = stamp;
        }
        sites_row(encoder, slab->first_slot + i, site, &summary, baseline ? VMS__SITE_BASELINE : 0);
    }
}

static void sites_forget_stamps(void) {
    for (site_slab *slab = site_pool.newest; slab; slab = slab->older) {
        free(slab->stamps);
        slab->stamps = NULL;
    }
}

void vms__sites_repeat(void) {
    vms__registry_lock();
    sites_forget_stamps();
    vms__registry_unlock();
}

static void sites_reset_stream(bool recording) {
    sites_forget_stamps();
    free(site_pool.ended);
    site_pool.ended = NULL;
    site_pool.ended_count = site_pool.ended_capacity = site_pool.lost = 0;
    site_pool.recording = recording;
}

void vms__sites_begin(vms__encoder *encoder) {
    site_pool.written_time_ns = vms_observe_time_ns();
    vms__chunk_begin(encoder, VMS__CHUNK_SITES);
    vms__registry_lock();
    sites_reset_stream(true);
    for (site_slab *slab = site_pool.newest; slab; slab = slab->older)
        sites_write_slab(encoder, slab, true);
    vms__registry_unlock();
    vms__chunk_end(encoder, false);
}

static void sites_write_time(vms__encoder *encoder) {
    uint64_t time_ns = vms_observe_time_ns();
    if (time_ns <= site_pool.written_time_ns)
        return;
    vms__chunk_begin(encoder, VMS__CHUNK_COUNTERS);
    vms__counter_row(encoder, time_ns - site_pool.written_time_ns, "types", "observe_time",
                     "Time spent observing types (estimated)", "ns");
    vms__chunk_end(encoder, false);
    site_pool.written_time_ns = time_ns;
}

void vms__sites_write(vms__encoder *encoder) {
    vms__chunk_begin(encoder, VMS__CHUNK_SITES);
    vms__registry_lock();
    for (site_slab *slab = site_pool.newest; slab; slab = slab->older) {
        /* A slot's final state must come before the first state of its next site. */
        sites_write_ended(encoder);
        sites_write_slab(encoder, slab, false);
        /* Releases the lock for a moment, so that the program's threads are not held up. */
        vms__registry_unlock();
        vms__registry_lock();
    }
    uint64_t lost = site_pool.lost;
    site_pool.lost = 0;
    vms__registry_unlock();
    vms__chunk_end(encoder, false);
    vms__encode_loss(encoder, lost, "type-feedback sites, for lack of memory");
    sites_write_time(encoder);
}

void vms__sites_end(void) {
    vms__registry_lock();
    sites_reset_stream(false);
    vms__registry_unlock();
}
