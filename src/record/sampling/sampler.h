/* The state of the sampler. A sample passes through its files in this order:
 *
 *   interrupts   signal a thread as it uses the CPU
 *   capture      walks it in the handler, into its batch
 *   waits        walks a thread that a tick finds asleep
 *   naming       turns walks into stretches of time at a spot in the tree
 *   weighing     makes the stretches add up to the thread's clocks, before each update */
#ifndef VMSCOPE_RECORD_SAMPLING_SAMPLER_H
#define VMSCOPE_RECORD_SAMPLING_SAMPLER_H

#include <vmscope/walks.h>

#include "format/format.h"
#include "record/native/weave.h"

/* Of the innermost instances of regions that a thread is in, innermost first; 0 for none. */
typedef struct vms__serials {
    uint32_t of[VMS__SAMPLE_INSTANCES];
} vms__serials;

/* A spot is where a thread was: its call path, its lines, and what ran inside. */
typedef struct vms__spot {
    const vms__node *node; /* NULL if the time is not the profile's, or the walk is `unnamed`. */
    struct vms__unnamed_walk *unnamed;
    uint32_t place;
    vms_fn phase; /* With calls: a phase under `node` that the time belongs to; or 0. */
    /* If `phase` is a machine frame: the frames between it and `node`. See callers.h. */
    uint32_t callers;
    vms_tier tier;
    vms_label library; /* The library whose code was running, if not the VM's own; or 0. */
    bool is_in_annex;  /* `node` and `place` are those of the thread's annex. */
} vms__spot;

/* Time that a thread spent at one spot and in one state. */
typedef struct vms__stretch {
    vms__spot spot;
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t cpu_ns;
    uint64_t off_cpu_ns;
    uint32_t samples;
    uint32_t holder;
    vms__serials instances;
    uint8_t state;
    bool is_weighed; /* Until it is weighed, its times are what its samples stand for on average. */
} vms__stretch;

/* Those that have not been written. All zero is empty. */
typedef struct vms__stretches {
    vms__stretch *all;
    size_t count;
    size_t capacity;
    size_t named; /* How many stretches at the start are known to have no unnamed walk. */
} vms__stretches;

typedef struct vms__thread_sampler {
    /* Shared with the signal handler, without a lock. */
    struct vms__batch *batch;
    uint32_t has_batched;
    uint32_t wants_stack; /* A walk was deferred. */
    uint32_t interrupts;
    uint32_t told_state;        /* From vms_thread_waits. */
    uint64_t clocks_started_ns; /* When it was last bound or resumed. */

    /* The handler's. */
    struct vms__last_interrupt {
        uint64_t wall_ns, cpu_ns, sleeps;
    } last;
    vms__stack_bounds own_stack; /* Empty if another OS thread bound it. */
    uint64_t rest_until_ns;      /* No deep stack is walked whole before this. */
    uint64_t
        skip_until_cpu_ns;   /* After a slow walk, none is made before the thread has used this. */
    uint64_t skipped_cpu_ns; /* The weight of those interrupts, which the next walk takes. */

    /* Under the thread's lock. */
    struct vms__interrupt *interrupt;
    uint64_t bound_cpu_ns; /* Used on its present OS thread. */

    /* Under the roster. */
    struct vms__unnamed_walk *unnamed; /* The newest first. */
    size_t unnamed_bytes;
    vms__spot last_running;
    vms__spot last_deep;
    vms__spot last_wait;
    vms_state last_wait_state;
    vms__serials last_wait_instances;
    bool is_parked;  /* It has not run since it was found at `last_wait`. */
    bool has_run;    /* `last_running` is set. */
    bool was_parked; /* At the last weighing. */
    bool was_weighed;
    uint32_t waits_found; /* Since the last weighing. */
    uint32_t interrupts_seen;
    uint64_t uninterrupted_ns; /* CPU time since the last interrupt. */
} vms__thread_sampler;

typedef struct vms__sampler {
    int signal; /* 0 if there is none to be had. */
    uint64_t rate;
    uint64_t period_ns; /* The CPU time that the user wants between samples. */
    uint64_t kernel_tick_ns;
    uint32_t has_work; /* Some thread may have walks to name. Any thread sets it. */

    /* Under the roster. */
    bool has_private_descriptors; /* The service thread has a table of descriptors of its own. */
    uint64_t tick_ns;             /* The service thread's present period. */
    uint64_t brief_threads_cpu_ns;
    struct vms__batch *scratch;
    vms_location *locations;
    size_t location_capacity;
    uintptr_t *entries;
    size_t entry_capacity;
    vms__woven woven;
} vms__sampler;

#endif
