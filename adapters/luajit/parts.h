/* What each part of the adapter keeps for one state. The structs are here, and not in those parts'
 * headers, because vmj_state holds them all and every part needs vmj_state. */
#ifndef VMJ_PARTS_H
#define VMJ_PARTS_H

#include "arguments.h"
#include "stack.h"
#include "states.h"

#include <vmscope/vmscope.h>

/* ---- backstop.h ---- */

typedef struct vmj_backstop {
    vmj_coroutine *placed_in;
    vmj_frame last; /* The function that was last searched for a tail call. */
    bool last_answer;
} vmj_backstop;

/* ---- tracker.h ---- */

typedef struct vmj_tracker {
    vms_thread *thread;
    vmj_state *state;
    lua_Hook hook;
    bool tracing;
    bool stepping; /* The hook is waiting for an instruction. */
} vmj_tracker;

/* ---- calibration.h ---- */

typedef struct vmj_calibration {
    lua_State *scratch; /* Runs the loop. */
    vmj_tracker tracker;
} vmj_calibration;

/* ---- calls.h ---- */

typedef struct vmj_calls {
    vmj_tracker tracker;
    vml_arguments arguments;
    bool active, jit_was_on;
    atomic_uint hook_epoch; /* Odd while the hook should be the adapter's. */
} vmj_calls;

/* ---- compiler.h ---- */

typedef struct vmj_compiler {
    /* The trace that is being recorded. */
    struct {
        vms_fn fn; /* 0 if there is none. */
        uint32_t line;
        uint64_t start_ns;
        const vmj_instruction *root; /* Its first instruction, unless it continues another trace. */
        unsigned root_op;
    } attempt;
    vms_label last_abort_reason;
    vms_map abort_reasons;  /* From an error and its detail to a label. */
    vms_map stitch_reasons; /* From a C function to a label. */
} vmj_compiler;

/* ---- cycles.h ---- */

typedef struct vmj_cycles {
    bool open;
    bool marked;   /* The open cycle has swapped the whites, which happens once in each. */
    uint8_t white; /* As last seen. */
    vms_gc record;
    _Atomic uint64_t collecting_ns;
    uint64_t sampled_at_ns; /* On the CPU clock of the state's thread. */
} vmj_cycles;

/* ---- events.h ---- */

typedef struct vmj_events {
    bool is_listening, is_muted;
    /* A bit for each event: that the adapter wants it, and that the program has a handler too. */
    uint8_t wanted, shared;
} vmj_events;

/* ---- guards.h ---- */

typedef struct vmj_restored {
    uint8_t counts[VMS_DEOPT_OBJECTS + 1]; /* By vms_deopt_counter. */
} vmj_restored;

/* ---- exits.h ---- */

enum { VMJ_BATCH_BITS = 11 };

typedef struct vmj_exit_batch {
    uintptr_t key; /* The trace's machine code and the exit's number, or 0. */
    vms_fn fn;
    uint32_t line;
    vms_label reason;
    uint32_t count;
    vmj_restored restored;
} vmj_exit_batch;

typedef struct vmj_exits {
    uint64_t restored_totals[VMS_DEOPT_OBJECTS + 1];
    uint64_t report_at_ns;
    vmj_exit_batch batches[1 << VMJ_BATCH_BITS];
} vmj_exits;

/* ---- heap.h ---- */

typedef struct vmj_heap {
    bool is_watched;
    /* While `is_watched`, every call of the allocator goes here. */
    void *(*allocate)(void *context, void *old, size_t old_size, size_t size, vmj_state *state);
    atomic_bool is_allocating;
    struct {
        void *block; /* NULL if there is none. */
        size_t size;
        bool resized;
        uint32_t line;
    } newest;
} vmj_heap;

/* ---- nginx.h ---- */

enum { VMJ_MOST_AWAITED = 256 };

typedef struct vmj_nginx {
    bool is_active;
    bool expects_resumed; /* The last turn's coroutine has yielded in order to resume the next. */
    bool is_named;        /* What coroutine.wrap returns has been given its name. */
    lua_CFunction resume, yield, spawn, wait; /* The http and stream modules each have their own. */
    /* Both ways between a suspended coroutine and the one that is inside coroutine.resume for it.
     */
    vms_map links;
    const void *awaited[VMJ_MOST_AWAITED]; /* The arguments of the last ngx.thread.wait. */
    int awaited_count;
} vmj_nginx;

/* ---- places.h ---- */

enum { VMJ_TALLY_BITS = 11 };

typedef struct vmj_tally {
    vms_fn fn, cause_fn;
    uint32_t line, cause_line;
    vms_label reason;
    uint32_t kind : 4, count : 28; /* A count of 0 marks a free entry. */
    uint64_t time_ns;
} vmj_tally;

typedef struct vmj_places {
    uint64_t started_ns, paths_spent, reports_spent, paths_missing;
    vmj_tally tallies[1 << VMJ_TALLY_BITS];
} vmj_places;

/* ---- requests.h ---- */

enum { VMJ_SPARE_REQUESTS = 64 };

typedef struct vmj_requests {
    bool is_active;
    vms_map by_pool;
    vms_map regions;              /* By their locations. */
    struct vmj_request *upcoming; /* The one whose handler the next lua_pcall runs. */
    struct vmj_request *called;   /* The one whose handler a lua_pcall is running. */
    struct vmj_request *spares[VMJ_SPARE_REQUESTS]; /* Making one takes four allocations. */
    size_t spare_count;
} vmj_requests;

/* ---- safepoint.h ---- */

typedef void vmj_safepoint_callback(vmj_state *state);

/* The program's own hook, while the adapter has borrowed its place. */
typedef struct vmj_lent_hook {
    vmj_safepoint_callback *callback;
    lua_Hook hook;
    int mask, count, countdown;
    bool stepping; /* The count hook is borrowed too. */
} vmj_lent_hook;

/* ---- trail.h ---- */

/* A frame that is in a coroutine's stack, and not only in a snapshot. */
typedef struct vmj_trail_mark {
    vmj_value stamp;
    uint32_t slot;
    uint32_t located; /* The number of locations from the outermost to its own. */
} vmj_trail_mark;

typedef struct vmj_trail_member {
    const vmj_coroutine *coroutine;
    uint32_t first, end; /* Its marks. */
} vmj_trail_member;

typedef struct vmj_trail {
    vmj_trail_member members[VMJ_MAX_NESTING];
    uint32_t member_count;
    vmj_trail_mark marks[VMJ_MAX_FRAMES]; /* Outermost first. */
    /* They fill the end of the array, so the outer ones stay in place. */
    vms_location locations[VMJ_MAX_FRAMES + 1];
    uint32_t depth, kept;
    uint32_t middle_turn;
} vmj_trail;

#endif
