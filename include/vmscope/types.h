/* Type feedback: what each operand of each instruction has seen.
 *
 * Sites and observations belong to the process and work with no recording, so a compiler can rely
 * on them. A recording of `types` puts them in the profile. */
#ifndef VMSCOPE_TYPES_H
#define VMSCOPE_TYPES_H

#include "names.h"

VMS_BEGIN_API

enum {
    VMS_TYPE_IMMEDIATE = 1 << 0,
    VMS_TYPE_EMBEDDED = 1 << 1,
    VMS_TYPE_PLAIN_OBJECT = 1 << 2,
    VMS_TYPE_EMBEDDED_STRUCT = 1 << 3,
    VMS_TYPE_IDENTITY = 1 << 4 /* `class_pointer` is the object itself. */
};

typedef struct vms_type {
    uintptr_t class_pointer; /* The VM's class, or 0 if it has none or has died. */
    vms_label name;
    uint32_t shape;
    uint32_t flags; /* VMS_TYPE_ flags. */
} vms_type;

/* A vms_type as a small id. 0 is none. */
typedef uint32_t vms_observation;

/* The id of `type`, which is told apart by all four fields; 0 past 1,048,576 ids or without
 * memory. Takes a short lock, so cache the id on hot paths.
 *
 * `*needs_barrier`, which may be NULL, is set to whether the recorder has just stored
 * `class_pointer`. A VM that holds classes strongly through vms_visit_pointers must then run its
 * write barrier. */
VMS_API vms_observation vms_observation_intern(const vms_type *type, bool *needs_barrier) VMS_OR(0);

/* Sets `type` to what an id stands for now. False for an id that was never given out. */
VMS_API bool vms_observation_get(vms_observation observation, vms_type *type) VMS_OR(false);

#define VMS_SITE_WIDTH 4

/* One operand of one instruction, in 64 bytes. The fields are private. */
typedef struct vms_site {
    uint32_t seen[VMS_SITE_WIDTH];
    uint32_t counts[VMS_SITE_WIDTH];
    uint32_t displaced[VMS_SITE_WIDTH];
    uint32_t remaining;
    uint32_t fn_and_version;
    uint32_t line;
    uint32_t operand;
} vms_site;

/* A site that stops after `limit` observations; NULL without memory. `operand` is its name for
 * users, such as "receiver". A target site observes vms_fn ids in place of observations. */
VMS_API vms_site *vms_site_new(vms_fn fn, uint32_t line, vms_label operand, uint32_t limit)
    VMS_OR(NULL);
VMS_API vms_site *vms_target_site_new(vms_fn fn, uint32_t line, vms_label operand, uint32_t limit)
    VMS_OR(NULL);

/* Ends a site, as when its code is freed. No thread may still be observing or reading it. The
 * profile keeps what it saw. */
VMS_API void vms_site_free(vms_site *site) VMS_OR_NOTHING;

VMS_API bool vms__observe(vms_site *site, uint32_t seen) VMS_OR(false);

/* Counts one observation, or one call target. Returns whether the site wants more: once it is
 * false, the VM can remove its probe. One thread at a time for each site; never allocates. */
static inline bool vms_observe(vms_site *site, uint32_t seen) {
    if (!VMS_ENABLED || !site)
        return false;
    uint32_t remaining = site->remaining;
    if (VMS_UNLIKELY(site->seen[0] != seen || !remaining || !seen))
        return vms__observe(site, seen);
    __atomic_store_n(&site->counts[0], site->counts[0] + 1, __ATOMIC_RELAXED);
    __atomic_store_n(&site->remaining, remaining - 1, __ATOMIC_RELAXED);
    return remaining > 1;
}

typedef struct vms_seen_count {
    uint32_t seen; /* An observation, or a call target. */
    uint64_t count;
} vms_seen_count;

/* For a VM that counts by itself: adds `length` counts at once, and `other` observations of types
 * that it had no room to tell apart. Any of those makes the site megamorphic. Give only what is new
 * since the last call. The call that reaches the site's limit is taken whole, but scaled down if
 * the total would pass 2^32 - 1. Otherwise as vms_observe, but a site's first call takes a short
 * lock. */
VMS_API bool vms_observe_counts(vms_site *site, const vms_seen_count *counts, size_t length,
                                uint64_t other) VMS_OR(false);

/* Lets a site take `limit` more observations, up to 2^32 - 1 in all. It keeps what it has seen
 * unless `forget` is set. Counts as an observing call. */
VMS_API void vms_site_rearm(vms_site *site, uint32_t limit, bool forget) VMS_OR_NOTHING;

/* Skewed means that one type is known to have at least 75% of the observations. */
typedef enum vms_site_state {
    VMS_SITE_EMPTY,
    VMS_SITE_MONOMORPHIC, /* For a target site: one target. Any later state means many. */
    VMS_SITE_POLYMORPHIC,
    VMS_SITE_SKEWED_POLYMORPHIC,
    VMS_SITE_MEGAMORPHIC, /* More than four types, or more than the VM could tell apart. */
    VMS_SITE_SKEWED_MEGAMORPHIC
} vms_site_state;

typedef struct vms_site_summary {
    uint32_t seen[VMS_SITE_WIDTH];   /* The most frequent first; 0 where there are fewer. */
    uint32_t counts[VMS_SITE_WIDTH]; /* Exact up to four types, and lower bounds beyond. */
    uint32_t other;                  /* Observations that `counts` leaves out. */
    uint32_t total;
    vms_site_state state;
    bool stopped;
} vms_site_summary;

/* Reads a site, also while another thread observes. Never allocates or takes a lock. */
VMS_API void vms_site_read(const vms_site *site, vms_site_summary *summary) VMS_OR_NOTHING;

/* True if the site has seen something, has lost nothing, and `predicate` holds for all of it.
 * Always false for a target site. No lock is held while `predicate` runs. */
VMS_API bool vms_site_all(const vms_site *site,
                          bool (*predicate)(void *context, const vms_type *type), void *context)
    VMS_OR(false);

/* The time that vms_observe has taken in this process, estimated from a measured cost per call.
 * Profiles hold it as the counter types.observe_time. */
VMS_API uint64_t vms_observe_time_ns(void) VMS_OR(0);

VMS_END_API

#endif
