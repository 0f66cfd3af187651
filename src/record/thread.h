/* The state of a thread of the VM. */
#ifndef VMSCOPE_RECORD_THREAD_H
#define VMSCOPE_RECORD_THREAD_H

#include "record/native/events.h"
#include "record/recording.h"
#include "record/sampling/sampler.h"
#include "record/tree/details.h"
#include "record/tree/places.h"
#include "record/tree/tree.h"

typedef struct vms__saved_frame {
    uintptr_t token;
    uint32_t key;
    bool accepted; /* The entry filter began recording at this frame. */
} vms__saved_frame;

struct vms_stack {
    uint64_t id;
    vms__saved_frame *frames; /* Outermost first. */
    size_t count;
    size_t capacity;
    uint64_t rebuilds;         /* Of any thread's stack, when this was saved. */
    vms__open_regions regions; /* Each has the index of its frame here. */
};

typedef struct vms__thread_trace {
    /* Owner only. */
    uint8_t *at;
    uint8_t *limit; /* Any event that starts before this address fits in the buffer. */
    struct vms__trace_buffer *buffer;
    uint64_t last_moment;
    uintptr_t last_address;
    uint32_t tier;
    uint32_t arguments; /* The argument count of the next call, plus one. */
    uint32_t next_index;
    bool on;

    struct vms__trace_buffer *oldest; /* Published once by the owner, and then the writer's. */
} vms__thread_trace;

/* An allocation that waits for vms_alloc_amend. */
typedef struct vms__provisional {
    uintptr_t address; /* 0 if there is none. */
    size_t bytes;
    uint64_t weight;
    uint64_t peak_number; /* Of the last peak before it, or UINT64_MAX if that is not known. */
    vms__detail *detail;
} vms__provisional;

enum { VMS__ADDRESSED_EMPTY, VMS__ADDRESSED_BUSY, VMS__ADDRESSED_FULL };
enum { VMS__ADDRESSED_FRAMES = 32 };

/* The frames that vms_sample_address found, until the next tick. The handler or the tick sets
 * `state` to busy while it uses the other fields, and the other side skips them meanwhile. */
typedef struct vms__addressed {
    uint32_t state;
    uint32_t depth;
    vms_location frames[VMS__ADDRESSED_FRAMES];
} vms__addressed;

struct vms_thread {
    vms__thread_head head;

    /* Owner only. */
    uint32_t mode;   /* `head.detour`, as the running probe found it. */
    uint64_t moment; /* The time of the running probe, with the exact clock. */
    vms__frame *frames;
    size_t overflow; /* Frames above the top that there was no memory for. */
    vms__thread_trace trace;
    vms__details events;
    vms__live *live; /* NULL unless live objects are recorded. */
    vms__node *located;
    vms_fn located_fn;
    uint32_t located_place;
    bool is_located_natively; /* vms_locate_native has seen the present location. */
    vms__path located_path;
    vms__native_events *native_events; /* NULL until it is needed. */
    vms__path await_path;
    vms__thread_tasks tasks;
    uint64_t random;
    uintptr_t last_object;
    uint64_t last_object_stamp;
    vms__provisional provisional;
    vms_stack scratch;
    struct vms__recent_stamp {
        uintptr_t stamp, subkey;
        vms__detail *detail;
    } recent_stamp; /* The entry of `stamps` that was used last. */
    /* The owner's alone when calls are recorded, and otherwise under `lock`. */
    vms__tree tree;

    /* See replanting.c. The owner changes the first two under the writer's lock and `lock`. */
    uint32_t id_base;    /* What the file adds to the ids of this tree's nodes and places. */
    size_t planted_size; /* The nodes, places and details that this tree began with. */
    uint32_t probes_until_replanting; /* Owner only. */
    bool is_overgrown;                /* Set by the writer, cleared by the owner (relaxed). */

    vms_recording *recording;
    void *data;
    uint32_t id; /* 0 for the trial thread that calibration uses. */
    uint32_t parent;
    vms_thread *next;       /* Under the roster. */
    bool released;          /* The VM has ended it. Under the roster. */
    bool survived_fork;     /* It ran on the OS thread that forked. */
    bool torn_by_fork;      /* Another OS thread may have been halfway through changing it. */
    uint32_t timed;         /* Its name matches the `thread` option. */
    uint64_t charged_until; /* See vms__claim_time. */
    vms__addressed addressed;
    vms__thread_sampler sampler;

    pthread_mutex_t lock; /* Guards the rest. */
    char *name;
    int os_thread;
    uint64_t start_ns;
    uint64_t end_ns; /* 0 while it runs. */
    bool is_service;
    bool described; /* The five fields above have been written to the profile. */
    struct vms__interrupt *host_interrupt; /* From vms_interrupts_start. */
    bool was_rebound;                      /* Since the last tick. */
    uint64_t cpu_reading;
    int64_t cpu_balance; /* With the exact clock: CPU time used, less that charged. */
    uint64_t settled_at;
    vms_duration since_tick; /* Outside exactly timed phases. */
    vms_duration phases_since_tick;
    vms_duration unsampled; /* Waiting for a sample. */
    vms_duration unplaced;  /* With calls: waiting for a vms_sample, which only gives it a line. */
    /* Without calls: the node that sampled stacks go under, and the open phase or NULL. The signal
     * handler reads both without the lock. */
    vms__node *sample_base;
    vms__node *timed_phase;
    uint32_t phase_place;
    vms__places places;
    vms__path sampled_path;
    vms_thread *annex; /* See annex.h. It changes under the roster too. */
    bool is_annex;
    vms__stretches stretches;
    vms__details samples; /* Samples, and the blocks that the owner did not locate. */
    vms_map stamps;       /* Entries for those blocks, by vms_block.stamp. */
    bool takes_no_blocks; /* It is ending. */

    /* The writer's. */
    /* The stream has figures that refer to the thread's own tree, and not to its annex. */
    bool has_own_figures;
    uint32_t written_nodes;
    uint32_t written_places;
    vms_duration written_unsampled;
    vms_duration closing_unsampled; /* What the stream that rotation is ending has no sample for. */
    uint32_t drops_made_good;       /* The sink's `drops` when the thread was last defined again. */
};

/* A thread that is on no roster yet, or NULL. */
vms_thread *vms__thread_new(vms_recording *recording, const char *name, void *data);
void vms__thread_free(vms_thread *thread);

/* A thread that only holds events, or NULL. No callback of the VM sees it. Needs the roster. */
vms_thread *vms__thread_begin_untimed(vms_recording *recording, const char *name, void *data);

/* Gives a thread in a forked child a new tree with the same stack. Needs the control lock. */
void vms__thread_restart(vms_thread *thread);
void vms__thread_revive(vms_thread *thread);

/* Asks the owner for a new tree, if this one has grown enough. Needs the writer's lock. Calls, a
 * filter and native stacks keep pointers to nodes that a new tree would leave behind. */
void vms__thread_mark_if_overgrown(vms_thread *thread);
void vms__thread_replant(vms_thread *thread);

/* For the owner, at the start of a probe that may add paths. Every pointer to a node or a detail,
 * and every place, that the caller has in hand is void afterwards. */
static inline void vms__replant_if_overgrown(vms_thread *thread) {
    if (VMS_UNLIKELY(VMS__PEEK(thread->is_overgrown)))
        vms__thread_replant(thread);
}

/* The id in the file of a node or a place of the thread's own tree. */
static inline uint32_t vms__own_id(const vms_thread *thread, uint32_t id) {
    return id ? thread->id_base + id : 0;
}

/* The mode, once the effects of a fork are over. Any thread may ask. */
static inline uint32_t vms__thread_mode(vms_thread *thread) {
    if (VMS_UNLIKELY(VMS__ACQUIRE(thread->head.detour) & VMS__MODE_FORKED))
        vms__thread_revive(thread);
    return VMS__PEEK(thread->head.detour);
}

/* False for a thread whose figures are those of the parent process. */
static inline bool vms__thread_is_in_stream(const vms_thread *thread) {
    return !(VMS__ACQUIRE(thread->head.detour) & (VMS__MODE_FORKED | VMS__MODE_ABANDONED));
}

/* False once the sampler must leave the thread alone. Needs the roster. */
static inline bool vms__thread_is_sampled(const vms_thread *thread) {
    return thread->recording->is_sampled && !thread->released &&
           !(VMS__ACQUIRE(thread->head.detour) & (VMS__MODE_FORKED | VMS__MODE_STOPPED));
}

/* The running call. Without calls, the node that sampled stacks go under. Any thread may ask. */
static inline vms__node *vms__thread_base(const vms_thread *thread) {
    return thread->recording->features & VMS_RECORD_CALLS ? VMS__ACQUIRE(thread->head.current)
                                                          : VMS__ACQUIRE(thread->sample_base);
}

/* Any thread may ask, also in a signal handler. */
static inline vms__serials vms__thread_instances(const vms_thread *thread) {
    vms__serials serials;
    for (size_t i = 0; i < VMS__SAMPLE_INSTANCES; i++)
        serials.of[i] = VMS__PEEK(thread->tasks.serials[i]);
    return serials;
}

static inline void vms__thread_set_mode(vms_thread *thread, uint32_t flag, bool on) {
    if (on)
        __atomic_fetch_or(&thread->head.detour, flag, __ATOMIC_RELEASE);
    else
        __atomic_fetch_and(&thread->head.detour, ~flag, __ATOMIC_RELEASE);
}

/* Claims the time up to `moment` that nobody has charged yet. The caller must then charge it. The
 * owner and the service thread race for that time, and either may be held up after reading its
 * `moment`. */
static inline uint64_t vms__claim_time(vms_thread *thread, uint64_t moment) {
    uint64_t since = VMS__PEEK(thread->charged_until);
    while (since < moment && !__atomic_compare_exchange_n(&thread->charged_until, &since, moment,
                                                          true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
    return vms__since(since, moment);
}

static inline void vms__thread_lose(vms_thread *thread, vms__loss what, uint64_t count) {
    if (thread->id)
        vms__lose(&thread->recording->notes, what, count);
}

/* Adds to an entry of one of the thread's tables. NULL if that had to be dropped. */
static inline vms__detail *vms__thread_add_detail(vms_thread *thread, vms__details *table,
                                                  const vms__detail *key, uint64_t count,
                                                  uint64_t amount) {
    vms__detail *detail = vms__details_get(table, key);
    if (VMS_UNLIKELY(!detail)) {
        vms__thread_lose(thread, VMS__LOSS_DETAILS, 1);
        return NULL;
    }
    VMS__BUMP(detail->count, count);
    VMS__BUMP(detail->amount, amount);
    return detail;
}

#endif
