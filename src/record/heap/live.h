/* What is alive, by where it was allocated. Any thread may use it; everything here needs `lock`
 * unless it says otherwise.
 *
 * Finding an object misses the cache. So births and deaths wait in a short queue while their slots
 * are fetched, and whoever needs the true state drains the queue first. */
#ifndef VMSCOPE_RECORD_HEAP_LIVE_H
#define VMSCOPE_RECORD_HEAP_LIVE_H

#include <vmscope/map.h>
#include <vmscope/memory.h>

#include "format/encode.h"
#include "os/threads.h"
#include "record/heap/object_table.h"
#include "record/tree/details.h"

enum { VMS__LIVE_QUEUE = 16, VMS__NURSERY_BITS = 10, VMS__NURSERY_PLACES = 1 << VMS__NURSERY_BITS };

/* What one recorded object, or a sum of them, stands for. */
typedef struct vms__weight {
    uint64_t count; /* With VMS__COUNT_FRACTION_BITS. */
    uint64_t bytes;
} vms__weight;

/* An origin is an allocation site, with the sums of its live objects. */
typedef struct vms__origin {
    uint32_t thread; /* 0 if unknown. */
    uint32_t node;
    uint32_t line;
    uint32_t place;
    vms_label type;
    uint8_t flags;     /* VMS__LIVE_ flags. */
    bool unscaled : 1; /* Its objects were not sampled. */
    bool orphan : 1;   /* No more objects will come from it, so it is released with its last one. */
    bool is_part : 1;  /* Its objects add bytes and no count. */
    bool is_native : 1; /* Its objects are blocks that the VM knows nothing of. */
    uint32_t objects;   /* As tracked, before any scaling. */
    /* The origin for its objects' buffers, or 0. In an unused origin: the next unused one. */
    uint32_t link;
    vms__weight now;

    /* What it held at the peak with this number. If it has not changed since a later peak, its
     * figures at that peak are `now`. */
    uint64_t peak_number;
    vms__weight at_peak;
} vms__origin;

typedef struct vms__live_change {
    uintptr_t address;
    uint64_t bytes;
    uint32_t origin; /* 0 for a death. */
    uint16_t death;  /* A vms_death. */
    bool counted;    /* False for a death while the recording is paused. */
} vms__live_change;

typedef struct vms__free_row {
    uint64_t collection;
    vms_label type;
    vms__age age;
    uint64_t count; /* With VMS__COUNT_FRACTION_BITS. */
    uint64_t bytes;
} vms__free_row;

typedef struct vms__census_row {
    uint32_t thread, node, line, place;
    vms_label type;
    uint32_t flags;
    vms__weight weight;
} vms__census_row;

typedef struct vms__census {
    struct vms__census *next;
    vms__census_reason reason;
    uint64_t time_ns;
    size_t row_count;
    vms__census_row rows[];
} vms__census;

/* The result of a search for holders. */
typedef struct vms__holders {
    uint64_t time_ns;
    struct vms__holder {
        vms__census_row held;
        char *chain;
    } * rows;
    size_t count;
    size_t capacity;
} vms__holders;

/* The moment of the most live bytes. Marking it copies nothing: each origin keeps its own figures
 * when it next changes. */
typedef struct vms__peak {
    uint64_t number; /* 0 before the first. */
    uint64_t bytes;
    uint64_t time_ns;
    /* The first of the origins that are unused, but still have figures of this peak. */
    uint32_t held_origin;
    uint64_t written_number;
    uint64_t written_bytes;
    bool is_due; /* The peak must be written, however little it has risen. */
} vms__peak;

typedef struct vms__newborn {
    uintptr_t address; /* 0 in an empty place. */
    uint32_t origin;
    vms_label type;
    uint32_t bytes;
} vms__newborn;

/* See nursery.h. */
typedef struct vms__nursery {
    bool in_use;
    uint64_t bytes;
    uint64_t taken[VMS__NURSERY_PLACES / 64];
    vms__newborn places[VMS__NURSERY_PLACES];
} vms__nursery;

typedef struct vms__live {
    vms__spinlock lock;
    bool open; /* False before vms__live_open and after vms__live_close. */
    bool has_ages;
    uint64_t alloc_rate;
    /* The number of the collection that began last. Also read without the lock. */
    uint64_t collection;
    vms_label untracked;
    /* The type that a block from malloc has until an object claims it, or else a label that nothing
     * has. */
    vms_label unclaimed;
    uint64_t lost_objects;
    uint64_t lost_frees;
    uint64_t lost_censuses;

    uint32_t queue_start;
    uint32_t queue_end;
    uint64_t queued_bytes; /* Of the births in the queue. */
    vms__live_change queue[VMS__LIVE_QUEUE];
    vms__object_table objects;
    bool is_sampled; /* Allocations are sampled, so the table keeps vms__presence up to date. */

    vms__origin *origins; /* Entry 0 is not used. */
    size_t origin_count;
    size_t origin_capacity;
    uint32_t unused_origin;
    vms_map adopted_origins;

    vms__free_row *frees; /* Since the last update of the file. */
    size_t free_count;
    size_t free_capacity;
    vms_map frees_by_key;

    uint64_t bytes;
    uint64_t next_peak; /* The live bytes that make another peak. */
    vms__peak peak;
    vms__census *censuses; /* Not written yet. */
    vms__holders holders;  /* Not written yet, unless its time is 0. */
    bool holders_are_due;  /* Read and written without the lock. */

    vms__nursery nursery;
} vms__live;

/* Neither needs the lock to be held, and `live` starts as all zero. */
bool vms__live_open(vms__live *live, uint64_t alloc_rate, uint32_t host_flags);
void vms__live_free(vms__live *live);

/* Lets go of all objects. Later changes are ignored. */
void vms__live_close(vms__live *live);

void vms__live_apply(vms__live *live, const vms__live_change *change);
void vms__live_drain(vms__live *live);

/* For a birth that cannot wait in the queue. */
void vms__live_add_now(vms__live *live, vms__live_change birth);

/* These drain the queue themselves. */
void vms__live_add_weighed(vms__live *live, uintptr_t address, uint32_t origin, vms__weight weight);
const vms__object *vms__live_find(vms__live *live, uintptr_t address);
void vms__live_move(vms__live *live, uintptr_t from, uintptr_t to);
void vms__live_visit(vms__live *live, uintptr_t (*visit)(void *context, uintptr_t address),
                     void *context, bool count_deaths);
void vms__live_measure(vms__live *live, size_t (*size_of)(void *context, uintptr_t address),
                       void *context);
void vms__live_claim(vms__live *live, size_t (*parts_of)(void *, uintptr_t, uintptr_t *),
                     void *context);
void vms__live_begin_collection(vms__live *live);

/* Takes the bytes from `from` to `to` out of the mapping at `start`, which may leave two. */
void vms__live_cut(vms__live *live, uintptr_t start, uintptr_t from, uintptr_t to);

/* Gives the object at `address` the origin `to`, if it still has the origin `from`. The object was
 * part of any peak after `peak_number`, so the figures of such a peak are corrected too. */
void vms__live_amend(vms__live *live, uintptr_t address, uint32_t from, uint32_t to,
                     uint64_t peak_number);

/* For a forked child: marks every object as inherited, and forgets what was waiting to be
 * written. */
void vms__live_inherit(vms__live *live);

static inline void vms__live_enqueue(vms__live *live, vms__live_change change) {
    if (VMS_UNLIKELY(!live->open))
        return;
    vms__live_change *place = &live->queue[live->queue_end++ % VMS__LIVE_QUEUE];
    __builtin_prefetch(vms__object_home(&live->objects, change.address), 1);
    __builtin_prefetch(vms__object_home(&live->objects, change.address) + 4, 1);
    *place = change;
    live->queued_bytes += change.origin ? change.bytes : 0;
    if (live->queue_end - live->queue_start == VMS__LIVE_QUEUE)
        vms__live_apply(live, &live->queue[live->queue_start++ % VMS__LIVE_QUEUE]);
}

#endif
