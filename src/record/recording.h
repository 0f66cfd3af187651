/* The state of a recording. `roster` is the lock over its list of threads.
 *
 * Locks are taken in this order: the control lock, `service.callbacks`, the list of recordings,
 * `writer.lock`, `roster`, a thread's lock, `tasks.lock`, `live.lock`, and last the registry. */
#ifndef VMSCOPE_RECORD_RECORDING_H
#define VMSCOPE_RECORD_RECORDING_H

#include <pthread.h>
#include <signal.h>
#include <vmscope/vmscope.h>

#include "base/shared.h"
#include "base/support.h"
#include "os/clock.h"
#include "os/file.h"
#include "record/heap/live.h"
#include "record/options.h"
#include "record/output/notes.h"
#include "record/output/sink.h"
#include "record/sampling/sampler.h"
#include "record/tasks/state.h"
#include "record/tree/filter.h"

/* The reasons for probes to leave the inline path. Each thread has a copy in its head. */
enum {
    VMS__MODE_STOPPED = 1 << 0,
    VMS__MODE_FORKED = 1 << 1, /* This is a child, and the state is still the parent's. */
    VMS__MODE_NO_CALLS = 1 << 2,
    VMS__MODE_PAUSED = 1 << 3,
    VMS__MODE_EXACT = 1 << 4,
    VMS__MODE_TRACING = 1 << 5,
    VMS__MODE_OVERFLOW = 1 << 6, /* Of one thread: its stack has frames that did not fit. */
    VMS__MODE_ABANDONED = 1 << 7 /* Of one thread: its figures are still the parent process's. */
};

enum { VMS__COST_KINDS = VMS_COST_ALLOCATION + 1, VMS__FREE_COUNT_BITS = 8 };

/* The measurements of one cost since it was last written. A speed is loops per nanosecond. */
typedef struct vms__cost_tally {
    uint32_t count;
    uint64_t fastest_hooked_ns;
    double bare_speeds;
    double hooked_speeds;
} vms__cost_tally;

typedef struct vms__calibration {
    uint32_t busy; /* A lock that is only ever tried. It guards the next three. */
    vms_thread *trial;
    vms__live live; /* The trial thread's objects, kept out of the real table. */
    uint32_t rounds;
    uint64_t due_ns;
    vms__cost_tally tallies[VMS__COST_KINDS]; /* Under the registry lock. */
} vms__calibration;

typedef struct vms__own_thread {
    bool running; /* Under the control lock. */
    pthread_t handle;
    /* The thread sets this itself (relaxed). It stays set after the thread has ended. */
    int os_thread;
    bool is_counted; /* Its CPU time is not in `retired_cpu_ns` yet. Under the roster. */
} vms__own_thread;

/* Splits the process's CPU time, apart from pauses. Under the roster. */
typedef struct vms__cpu_split {
    uint64_t process_reading;
    uint64_t profiler_reading;
    uint64_t profiler_ns; /* Not written yet. */
    int64_t other_ns; /* Not written yet. Each thread subtracts its own time, without the roster. */
} vms__cpu_split;

typedef struct vms__service {
    vms__own_thread ticker; /* The service thread of the public headers. */
    vms__own_thread writer;
    vms__own_thread starter, stopper; /* Those on which `vmscope attach` calls the adapter. */
    bool has_ticker;                  /* Set before the writer starts. */
    /* Keeps the service thread and the writer from running the host's callbacks at the same
     * time. */
    pthread_mutex_t callbacks;
    /* The CPU time of the recorder's threads that have ended. Under the roster. */
    uint64_t retired_cpu_ns;
    uint64_t next_update_ns; /* These three keep the schedule while the thread is stopped. */
    uint64_t next_census_ns;
    uint64_t next_rotation_ns;
    uint32_t quit;
    uint32_t flush_wanted;
    uint32_t trace_waiting;
} vms__service;

typedef struct vms__totals {
    uint64_t calls;
    uint64_t samples;
    uint64_t self_ns;
    uint64_t allocations;
    uint64_t allocated_bytes;
} vms__totals;

typedef struct vms__writer {
    vms__masking_mutex lock;
    vms__sink sink;
    bool is_closing;    /* This update is the last before a rotation. */
    bool ended;         /* The stream has its last chunk, or was never begun and never will be. */
    uint64_t origin_ns; /* Moment 0 of the stream. */
    uint64_t parent_stream;
    uint64_t first_stream; /* Of this process, once rotation has begun another. */
    struct vms__departed_thread *departed;
    vms__file memory_source;
    /* The most resident memory that the process had before this stream began. */
    uint64_t earlier_record_bytes;
    uint64_t interval_start_ns;
    uint64_t process_cpu_ns;
    uint64_t last_census;
    uint32_t drops_made_good; /* The sink's `drops` when names and types were last defined again. */
    /* The cost of each kind of event plus one. Each holds until it is measured again. */
    uint64_t costs_ps[VMS__COST_KINDS];
    vms__totals *totals; /* By function, for vms_results. */
    size_t total_capacity;
    bool totals_incomplete; /* Some went to `discarded_totals`, for lack of memory. */
    vms__totals discarded_totals;
    vms__stretches stretches; /* Those of the thread that is being written. */
    vms__file ring;
    vms__encoder ring_encoder;
    uint64_t ring_offset;
} vms__writer;

struct vms_recording {
    /* These change only before the first probe, or in a forked child before its first. */
    vms_host host;
    vms_options *options;
    vms_features features;
    bool exact_clock;
    bool is_sampled; /* The recorder samples threads itself. */
    bool under_command;
    bool is_attached; /* That command is `vmscope attach`. */
    vms__fast_clock fast_clock;
    vms__filter filter;
    uint64_t start_ns;
    uint64_t start_moment; /* By vms__moment. */

    uint32_t mode; /* Changed under `roster`, and also read without it. */
    uint32_t references;
    vms_recording *next; /* In the list of all that exist. */

    pthread_mutex_t roster;
    vms_thread *threads;  /* Taking a thread out of this list needs `writer.lock` too. */
    vms_thread *reporter; /* Holds the events of vms_jit_report, and lasts until vms_release. */
    uint32_t last_thread_id;
    uint32_t ended_threads;
    uint64_t ticks;
    uint64_t paused_ns; /* In this interval, up to `paused_since`. */
    uint64_t paused_since;
    uint64_t pauses;
    uint64_t rest_from_ns; /* See vms_hooks_may_rest, which reads it without the lock. */
    vms__cpu_split cpu_split;

    /* Any thread, without a lock. */
    uint64_t node_count;
    uint64_t place_count;
    uint64_t heap_bytes;
    uint64_t jit_kinds; /* From vms_jit_declare, or VMS_UNKNOWN. */
    uint64_t trace_bytes;
    uint64_t trace_stop_moment;
    uint32_t trace_buffers;
    /* Counts frees by a hash of the address, to tell a repeated report of an object from a new
     * object there. */
    uint8_t frees_by_address[1 << VMS__FREE_COUNT_BITS];

    /* Under the registry lock. */
    struct vms__collection *collections;
    size_t collection_count;
    size_t collection_capacity;

    vms__notes notes;
    vms__live live;
    vms__calibration calibration;
    vms__sampler sampler;
    vms__tasks tasks;
    vms__service service;
    vms__writer writer;
};

/* The time that threads are charged by. Only differences mean anything. */
static inline uint64_t vms__moment(const vms_recording *recording) {
    return recording->exact_clock ? vms__fast_clock_read(&recording->fast_clock) : vms_now_ns();
}

/* Whether whole machine stacks are recorded. They are not with calls, because only a thread itself
 * may then add to its tree. */
static inline bool vms__weaves(const vms_recording *recording) {
    return (recording->features & (VMS_RECORD_NATIVE | VMS_RECORD_CALLS)) == VMS_RECORD_NATIVE;
}

/* Serialises starting, stopping, and starting again after a fork. */
extern vms__masking_mutex vms__control_lock;

/* Sets one of the service's flags and wakes the writer, or with NULL wakes the service thread. */
void vms__service_ask(uint32_t *flag);

/* Makes vms_active forget `recording`, if it gives that one. Its reference is not dropped. */
void vms__recording_deactivate(vms_recording *recording);

/* The active recording, with no new reference. Needs the control lock. */
vms_recording *vms__active_recording(void);

/* Stops a recording without dropping a reference. Needs the control lock. */
vms_status vms__recording_stop(vms_recording *recording);

/* Gives a forked child its own stream. Takes the control lock. */
void vms__recording_revive(vms_recording *recording);

/* False if the recording is NULL or has stopped. */
static inline bool vms__recording_ready(vms_recording *recording) {
    if (!recording)
        return false;
    if (VMS_UNLIKELY(VMS__ACQUIRE(recording->mode) & VMS__MODE_FORKED))
        vms__recording_revive(recording);
    return !(VMS__PEEK(recording->mode) & VMS__MODE_STOPPED);
}

/* The same, as the result of a public function. */
vms_status vms__recording_check(vms_recording *recording);

/* Changes the mode of the recording and of all its threads. Needs `roster`. */
void vms__recording_set_mode(vms_recording *recording, uint32_t flag, bool on);

#endif
