/* Allocations, live objects and collections.
 *
 * The recorder holds objects as plain numbers. It never reads through them, and keeps nothing
 * alive unless the VM marks what vms_visit_pointers shows it. Nothing here calls into the VM, so
 * it can all be used inside an allocator or a collector, though not inside malloc itself. For the
 * memory that native code takes from malloc, see blocks.h. */
#ifndef VMSCOPE_MEMORY_H
#define VMSCOPE_MEMORY_H

#include "thread.h"

VMS_BEGIN_API

enum {
    VMS_OBJECT_MUTABLE = 1 << 0,
    /* This may be the object that the thread reported last, and then counts once. A free or a
     * collection in between makes it a new object. */
    VMS_OBJECT_MAY_REPEAT = 1 << 1,
    /* An optimiser removed this allocation. It is counted apart, and has no address. */
    VMS_OBJECT_REPLACED = 1 << 2,
    /* It is the buffer of an object that is counted already, so it adds bytes and no count. */
    VMS_OBJECT_PART = 1 << 3,
    /* Its type is not known yet, and will come from vms_alloc_amend. */
    VMS_OBJECT_PROVISIONAL = 1 << 4,
    /* For vms_live_adopt: it is a block from malloc, which the VM's visits must not be shown. */
    VMS_OBJECT_NATIVE = 1 << 5
};

VMS_API bool vms__alloc_sampled(vms_thread *thread) VMS_OR(false);

/* Whether to report an allocation of `bytes`. Ask once for each, before working out its type and
 * line. It is false when allocations are not recorded, and for those that sampling passes over. It
 * takes no notice of a pause; vms_alloc does. Owner only; never allocates. */
static inline bool vms_alloc_wanted(vms_thread *thread, size_t bytes) {
    if (!VMS_ENABLED || !thread)
        return false;
    vms__thread_head *head = VMS__HEAD(thread);
    return bytes >= head->alloc_exact ||
           ((head->alloc_countdown -= (int64_t)bytes) < 0 && vms__alloc_sampled(thread));
}

/* Records an allocation that vms_alloc_wanted asked for, under the current call path and tier.
 * `line` is in the innermost script frame, or 0. `type` may be 0, and `address` too if the object
 * cannot be followed. `flags` are VMS_OBJECT_ flags. Owner only. */
VMS_API void vms_alloc(vms_thread *thread, uintptr_t address, size_t bytes, vms_label type,
                       uint32_t line, uint32_t flags) VMS_OR_NOTHING;

/* The same for a VM that samples by itself, without vms_alloc_wanted: this object stands for
 * `weight` bytes of objects like it. Sample at the rate of VMS_SETTING_ALLOC_RATE. Owner only. */
VMS_API void vms_alloc_weighted(vms_thread *thread, uintptr_t address, size_t bytes,
                                uint64_t weight, vms_label type, uint32_t line,
                                uint32_t flags) VMS_OR_NOTHING;

/* The address of the thread's provisional allocation, or 0. There is one at most: the next, or the
 * thread's end, confirms it as it is. It is live at once, and counted when confirmed. Owner only.
 */
VMS_API uintptr_t vms_alloc_provisional(const vms_thread *thread) VMS_OR(0);

/* Confirms the thread's provisional allocation, and gives it `type` unless that is 0. `flags` may
 * add VMS_OBJECT_PART. Owner only. */
VMS_API void vms_alloc_amend(vms_thread *thread, vms_label type, uint32_t flags) VMS_OR_NOTHING;

typedef enum vms_death {
    VMS_FREED_BY_COLLECTOR, /* It belongs to the collection that began last. */
    VMS_FREED_DIRECTLY,     /* By reference count, or by hand. It belongs to no collection. */
    /* By the collector, at an age that the VM knows. Otherwise an object is old once it has
     * survived two collections. */
    VMS_FREED_YOUNG,
    VMS_FREED_SURVIVOR,
    VMS_FREED_OLD
} vms_death;

/* Records that the object at `address` is gone. Report every free, also while paused: an object
 * that is not tracked is passed over quickly. When every allocation is recorded, such an object
 * counts as "(untracked)" if `bytes` is not 0. Owner only; the object may be any thread's. */
VMS_API void vms_free(vms_thread *thread, uintptr_t address, size_t bytes,
                      vms_death death) VMS_OR_NOTHING;

/* A quick test for a VM that has work to do before it can call vms_free. If it is false, the free
 * of `address` has been dealt with, and vms_free need not be called. That is so for most frees when
 * allocations are sampled. Owner only; takes no lock. */
VMS_API bool vms_free_wanted(vms_thread *thread, uintptr_t address) VMS_OR(false);

/* Tracks an object of unknown origin, such as one older than the recording, so that censuses
 * include it. It is not an allocation. `type` may be one of the VMS_LABEL_ categories. */
VMS_API void vms_live_adopt(vms_recording *recording, uintptr_t address, size_t bytes,
                            vms_label type, uint32_t flags) VMS_OR_NOTHING;

/* Records that an object moved. If its new address may still be another object's old one, use
 * vms_visit_pointers instead. */
VMS_API void vms_live_move(vms_recording *recording, uintptr_t from, uintptr_t to) VMS_OR_NOTHING;

typedef enum vms_pointer_role {
    VMS_POINTER_OBJECT = 1 << 0, /* A tracked live object. */
    VMS_POINTER_CLASS = 1 << 1   /* The class of a type observation. */
} vms_pointer_role;

/* Shows the VM each of its pointers that the recorder holds in one of `roles`. `visit` returns
 * where the object is now, or 0 if it is dead: an object is then freed by the collector, and an
 * observation keeps its name and loses its class. To hold a pointer strongly, mark it here. `visit`
 * runs under a lock and must not call vmscope. `recording` may be NULL for classes. */
VMS_API void vms_visit_pointers(vms_recording *recording, uint32_t roles,
                                uintptr_t (*visit)(void *context, uintptr_t pointer,
                                                   vms_pointer_role role),
                                void *context) VMS_OR_NOTHING;

/* Asks for the present size of every tracked object, for a VM whose objects grow after they are
 * made. Censuses and frees use these sizes from then on. `size_of` returns 0 to keep a size; it
 * runs under a lock and must not call vmscope. */
VMS_API void vms_live_measure(vms_recording *recording,
                              size_t (*size_of)(void *context, uintptr_t address),
                              void *context) VMS_OR_NOTHING;

enum { VMS_MOST_PARTS = 4 };

/* Asks each tracked object for addresses that may be those of its buffers, and gets their number.
 * A tracked block from malloc at one of them, if it has no type yet, becomes a part of the object,
 * with its type and place. `parts_of` runs under a lock and must not call vmscope. */
VMS_API void vms_live_claim(vms_recording *recording,
                            size_t (*parts_of)(void *context, uintptr_t address,
                                               uintptr_t parts[VMS_MOST_PARTS]),
                            void *context) VMS_OR_NOTHING;

/* Takes a census of live objects now. The recorder takes its own at the peak, on the `census`
 * timer and in vms_stop. VMS_UNSUPPORTED unless `live` is recorded. */
VMS_API vms_status vms_census(vms_recording *recording) VMS_OR(VMS_OFF);

/* Sets the heap size that the timeline shows from now on. Safe in signal handlers. */
VMS_API void vms_heap_size(vms_recording *recording, uint64_t bytes) VMS_OR_NOTHING;

enum {
    VMS_GC_FULL = 1 << 0,
    /* The program runs during this collection, so it is not one (gc) phase. Wrap each step in a
     * VMS_FN_GC span, or use vms_phase_estimate, and give each step or pause to vms_gc_pause. */
    VMS_GC_INCREMENTAL = 1 << 1,
    /* This thread joins the collection that began last, and did not trigger it. */
    VMS_GC_HELPER = 1 << 2,
    VMS_GC_ESTIMATED = 1 << 3 /* The figures were inferred, and not reported by the collector. */
};

/* One thread's part in one collection. vms_gc_begin sets every figure that it does not know to
 * VMS_UNKNOWN, and the VM may change any field but `size` and `seq` before vms_gc_end. */
typedef struct vms_gc {
    size_t size;
    uint32_t flags; /* VMS_GC_ flags. VMS_GC_INCREMENTAL must not change. */
    vms_label cause;
    uint64_t seq; /* From 1. */
    uint64_t start_ns;
    uint64_t duration_ns;  /* The time of all pauses. Measured for you, unless incremental. */
    uint64_t max_pause_ns; /* The longest step. The duration, unless incremental. */
    uint64_t generation;   /* The oldest one collected, from 0. */
    uint64_t cleared_bytes;
    uint64_t retained_bytes;
    uint64_t promoted_bytes;
    uint64_t promoted_outside_bytes; /* Held by promoted objects, outside the heap. */
    uint64_t old_roots;
    uint64_t stolen_roots;
    uint64_t cleared_objects;
    uint64_t retained_objects;
    uint64_t promoted_objects;
    uint64_t heap_bytes; /* The heap's size afterwards. */
    uint64_t pauses;     /* How often it stopped the program. 1, unless incremental. */
    uint64_t cycle_ns;   /* From start to end, for one that also works while the program runs. */
} vms_gc;

/* Bracket a collection. Set `gc->size` first. Ages depend on these, so call them whenever `gc` or
 * `live` is recorded. An incremental one may end on another thread than it began on; any other must
 * end on the same. Owner only. */
VMS_API void vms_gc_begin(vms_thread *thread, vms_gc *gc, uint32_t flags) VMS_OR_NOTHING;
VMS_API void vms_gc_end(vms_thread *thread, const vms_gc *gc) VMS_OR_NOTHING;

/* Adds one pause to an incremental collection that has begun. It only changes `gc`, so any thread
 * may call it. A VM that learns of a cycle afterwards begins it, sets `start_ns` and `cycle_ns`,
 * adds its pauses and ends it. */
static inline void vms_gc_pause(vms_gc *gc, uint64_t pause_ns) {
    if (!VMS_ENABLED || !gc)
        return;
    if (gc->pauses == VMS_UNKNOWN)
        gc->pauses = gc->duration_ns = gc->max_pause_ns = 0;
    gc->pauses++;
    gc->duration_ns += pause_ns;
    if (pause_ns > gc->max_pause_ns)
        gc->max_pause_ns = pause_ns;
}

VMS_END_API

#endif
