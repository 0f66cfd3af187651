/* All that the adapter keeps for one Lua state and its coroutines. The OS thread that runs the
 * state owns it; fields that a signal handler or the service thread touches are atomic. */
#ifndef VML_STATE_H
#define VML_STATE_H

#include "arguments.h"
#include "heap.h"
#include "namer.h"
#include "natives.h"
#include "reads.h"
#include "scripts.h"
#include "tasks.h"

#include <pthread.h>
#include <stdatomic.h>
#include <vmscope/vmscope.h>

#define VML_LOAD(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define VML_STORE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

/* Lua nests at most 200 C calls, and each resume is one. */
enum { VML_MAX_RESUMERS = 256 };

typedef struct vml_guest {
    lua_Hook hook;
    int mask, count;
} vml_guest;

typedef struct vml_collector {
    bool watched;    /* Steps are noticed at all. */
    bool cycles;     /* Cycles are reported. */
    bool timed;      /* Steps are timed. */
    bool open;       /* `row` has begun. */
    bool wants_full; /* The program has asked for a whole cycle. */
    uint8_t white;
    uint64_t epoch; /* At the program's last allocation. */

    /* The collector as it was when a step fell due, or the program asked for one. */
    atomic_bool due, requested;
    _Atomic ptrdiff_t threshold, heap_bytes;
    _Atomic uint64_t cursor;
    _Atomic uint64_t not_before_ns; /* The step had not begun by then. */
    _Atomic uint64_t not_after_ns;  /* The service thread saw that it had ended; or 0. */

    uint64_t first_step_ns, spent_ns, longest_ns, cleared_bytes;
    vms_gc row;
} vml_collector;

typedef struct vml_sampler {
    /* These two are for samples through the public API. */
    atomic_bool is_deferred; /* The hook has been armed for a sample. */
    _Atomic uint64_t rest_until_ns;
    atomic_bool is_off_stack; /* It runs on a stack of the host's own, and not its OS thread's. */
    atomic_bool wants_names;  /* A sample has frames that only the hook can name. */
} vml_sampler;

/* The stack of the last allocation. See places.c. */
typedef struct vml_marks {
    const vm_call **calls; /* Outermost first. */
    size_t count, capacity;
    size_t steady_links; /* How many members of vml_state.chain have stayed in it since that
                            allocation. */
} vml_marks;

typedef struct vml_known_line {
    const vm_instruction *pc;
    uint32_t line, generation;
} vml_known_line;

typedef struct vml_state {
    /* The coroutine whose calls may take the fast path. Anyone may set it to NULL, to get
     * attention. */
    _Atomic(lua_State *) fast;
    _Atomic(const void *) runs_on; /* The vml_this_thread of the last to run it, or NULL. */
    vms_thread *thread; /* The recorder's thread for that OS thread. See vml_runners_follow. */
    vms_map functions;  /* See frames.h. */
    lua_Alloc inner_allocate;
    void *inner_data;
    vm_global *global;          /* NULL unless the structs are read. */
    atomic_bool follows_blocks; /* Every block takes the allocator's slow path. */
    bool muted;                 /* Lua is allocating on the adapter's behalf. */
    bool calls, types;          /* Both are false while the hooks rest. */
    bool attached, traces, exact_clock, allocations, frees;
    bool has_stock_allocator; /* Known only when allocations are recorded. */
    bool follows_switches;    /* `chain` is kept up to date. Samples do not need it. */
    vml_collector collector;

    _Atomic(lua_State *) running; /* The last of `chain`. Released, for remote arming to acquire. */
    lua_State **chain;            /* The main thread, then each coroutine that the last resumed. */
    size_t chain_length;
    lua_State *main;
    uintptr_t resumed_from; /* The main thread's frame that resumed the second of `chain`. */
    /* For each coroutine of `chain`: that coroutine if a walk may not find it by itself, or else
     * NULL. */
    _Atomic(lua_State *) announced[VML_MAX_RESUMERS];
    atomic_size_t announced_count;
    lua_State *awaiter; /* It has just yielded in order to wait, and is still in `chain`. */
    vml_tasks tasks;
    /* Held by the service thread while it touches `running`, and by the owner when it frees one. */
    pthread_mutex_t coroutine_lock;

    lua_Hook hook;
    atomic_int hook_mask;
    atomic_bool forked, hook_lent, hook_lost;
    atomic_bool is_summoned; /* See vml_hooks_summon. */
    bool has_heard_summons;
    atomic_bool is_resting;      /* The recording is paused, and the hooks are off. */
    bool can_rest;               /* Constant once `ticks` is set. */
    bool has_recorded;           /* So there may be objects whose frees count. */
    bool is_called_by_host;      /* So the host may set a hook between any two calls. */
    _Atomic(lua_State *) parked; /* See stack_limit.h. */
    unsigned foreign_ticks;      /* Service thread only. */
    vms_map guests;
    vml_guest last_guest;

    vms_recording *recording;
    struct vml_group *group;
    _Atomic(struct vml_runner *) runner;
    bool has_private_runner;
    size_t slot; /* See roster.h. */
    uint32_t serial;
    atomic_bool ticks, is_sampled;
    vml_sampler sampler;
    uintptr_t known_pages[VML_KNOWN_PAGES]; /* For the signal handler. */
    vml_namer namer;
    _Atomic uint64_t next_scan_ns;
    uint64_t libraries; /* How many the process had loaded at the last `require`. */
    vml_scripts scripts;
    vms_map read_for; /* See vml_namer_notice_load. */
    vml_natives natives;
    vml_arguments arguments;
    vml_marks marks;
    vms_location *locations;
    size_t location_capacity;

    const vm_instruction *last_traced; /* In the innermost Lua frame, or NULL at its start. */

    const uintptr_t *c_stack; /* The allocator's frame, for the trial. */
    vml_known_line *lines;
    uint32_t line_generation;
    vms_label type_labels[VM_TAG_MASK + 1];
    _Atomic ptrdiff_t heap_bytes; /* Kept only where `global` is NULL. */
    ptrdiff_t reported_heap_bytes;

    struct vml_state *calibration;
    struct vml_state *next_retired;
} vml_state;

/* Tells apart the OS threads that are alive, in one instruction. */
static inline const void *vml_this_thread(void) { return __builtin_thread_pointer(); }

/* Lets blocks take the fast path again, unless something still needs to see each. */
void vml_state_relax_allocator(vml_state *state);

#endif
