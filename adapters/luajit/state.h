/* One recorded LuaJIT state, which is one thread of the profile. */
#ifndef VMJ_STATE_H
#define VMJ_STATE_H

#include "exports.h"
#include "namer.h"
#include "parts.h"
#include "tasks.h"

#include <signal.h>
#include <vmscope/vmscope.h>

enum { VMJ_HOOKED = VMS_RECORD_CALLS | VMS_RECORD_TYPES };
enum { VMJ_PATH_FRAMES = VML_AWAIT_FRAMES, VMJ_RECENT_TRACES = 16 };

/* Where the state runs; see threads.h. It changes under the lock of threads.c. */
typedef struct vmj_binding {
    /* Equal to `seat` while nothing is left to do. A tick clears it, to have a guest look again. */
    _Atomic(struct vmj_seat *) at_home_in;
    struct vmj_seat *seat;       /* That of the OS thread that ran it last. */
    _Atomic(vmj_state *) host;   /* The state whose samples show this one, or NULL. */
    _Atomic(vmj_global *) guest; /* The one that this state's samples show, or NULL. */
    atomic_bool is_bound;
    bool is_announced; /* The host's calls into it are seen. */
    bool is_forked;
} vmj_binding;

/* Unless it says otherwise, a field belongs to the OS thread that runs the state. */
struct vmj_state {
    /* These are constant. */
    vmj_global *global;
    size_t slot;
    vms_recording *recording;
    vms_features features;
    vms_thread *thread;
    /* The source of the module's `region`, which is left out, with the pcall that it makes. */
    const vmj_string *own_source;

    /* These are the service thread's. */
    _Atomic uint64_t elapsed_ns; /* A coarse clock, which each tick moves on. */
    uint64_t reported_heap_bytes;
    vmj_exports exports;

    volatile sig_atomic_t busy; /* Tells the signal handler that the adapter's own code runs. */
    /* The collector overwrites the number of the trace that called it, so that trace is looked for
     * among those that samples have found running. */
    int32_t recent_traces[VMJ_RECENT_TRACES];
    vmj_binding binding;
    bool watches_builtins, follows_turns, wraps_allocator;
    bool is_guest, is_adopted; /* See vml_start. */
    atomic_bool is_attached;   /* By `vmscope attach`. */
    atomic_bool is_due;        /* It is to call vmj_arrive. Any thread sets it. */
    atomic_bool is_resting;    /* See pauses.h. */
    size_t full_stacks;        /* See headroom.h. */

    vmj_namer namer;
    vml_tasks tasks;
    vmj_lent_hook lent;
    vmj_calls calls;
    vmj_calibration calibration;
    vmj_events events;
    vmj_backstop backstop;
    vmj_compiler compiler;
    vmj_heap heap;
    vmj_cycles cycles;
    vmj_turns turns;
    vmj_requests requests;
    vmj_nginx nginx;
    vmj_exits exits;
    vmj_places places;
    vms_location scratch_locations[VMJ_PATH_FRAMES + 1];
    vmj_frame scratch_frames[VMJ_MAX_FRAMES];
    vmj_trail trail;
};

/* NULL for a thread that the host has begun for itself, whose data may be anything, and for those
 * of sightings.h. */
static inline vmj_state *vmj_state_of_thread(const vms_thread *thread) {
    const void *global = vms_thread_data(thread);
    vmj_state *state = global ? vmj_state_at(global) : NULL;
    return state && state->thread == thread ? state : NULL;
}

/* An empty stack, in storage that the state's thread shares between all its uses. */
static inline vmj_stack vmj_scratch_stack(vmj_state *state, uint32_t capacity) {
    return (vmj_stack){state->scratch_frames, capacity, VMJ_AT_REST,
                       .own_source = state->own_source};
}

/* All zero but for its `global` and `slot`, and not yet found by lookups. NULL without room. */
vmj_state *vmj_state_new(vmj_global *global);
void vmj_state_publish(vmj_state *state);

/* No state is freed meanwhile, so none is closed. */
void vmj_states_each(void (*visit)(vmj_state *state, void *context), void *context);

/* A program can stop the recording from under the adapter's own frames, as in a finaliser. So the
 * memory stays mapped, and is used for later states. With `keeps_slot`, the slot is not. */
void vmj_state_free(vmj_state *state, bool keeps_slot);

#endif
