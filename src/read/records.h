/* The parts of a model beside its call tree. The conventions of read/model.h apply.
 *
 * Where a record has a `node`, a `function` and a `line`, the line is in that function, which is
 * the innermost script frame and so may be an ancestor of the node. A line of 0 is unknown. */
#ifndef VMSCOPE_READ_RECORDS_H
#define VMSCOPE_READ_RECORDS_H

#include <glib.h>
#include <vmscope/vmscope.h>

#include "format/format.h"

#define MODEL_NONE UINT32_MAX    /* An id that refers to nothing. */
#define MODEL_UNKNOWN UINT64_MAX /* A figure that was not measured. */

/* What kind of code a tier runs. A tier's name is only for showing. */
typedef enum model_execution {
    EXECUTION_UNKNOWN,
    EXECUTION_INTERPRETED,
    EXECUTION_SPECIALISED,
    EXECUTION_COMPILED,
    EXECUTION_NATIVE
} model_execution;

typedef struct model_tier {
    const char *tier;
    uint32_t function;
    model_execution execution;
    bool is_inlined;
    uint64_t entries; /* Calls and on-stack replacements; MODEL_UNKNOWN without calls. */
    uint64_t self_ns;
} model_tier;

/* The call tree, split by line: one frame of a stack, and the line at which it stood. The parent's
 * node is always the node's parent, so a chain of frames is a whole stack. Parents come first.
 *
 * Frame n, for each node n, is its call path with no line known. Many frames have no figures. */
typedef struct model_frame {
    uint32_t parent; /* MODEL_NONE for a root. */
    uint32_t node;
    uint32_t line;   /* Only script functions and machine code have one. */
    uint32_t script; /* This frame or the nearest caller of kind script, or MODEL_NONE. */
    /* The frame that is blamed for this one's cost: the innermost of the user's own code. A stack
     * that has none gives its innermost script frame, or else this one. */
    uint32_t blamed;
    uint32_t callee; /* The library function or phase that `blamed` called, or MODEL_NONE. */
} model_frame;

/* One more state beside those of vms_state: the process did not measure states, or no sample saw
 * this time. */
enum { MODEL_STATE_UNKNOWN = VMS_STATE_IDLE + 1, MODEL_STATES };

/* What a stack did from `start_ns` to `end_ns`. Its figures are parts of its frame's self values.
 * The samples may add up to less than those, and the rest then has no moment. That holds for all
 * times in format 1. */
typedef struct model_sample {
    /* The library whose machine code was running; NULL for the VM's own, or if unknown. */
    const char *library;
    const char *tier; /* NULL where the VM does not report tiers. */
    uint32_t frame;
    uint32_t state; /* A vms_state, or MODEL_STATE_UNKNOWN. */
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t wall_ns;
    uint64_t cpu_ns;
    uint64_t raw_wall_ns;
    uint64_t raw_cpu_ns;
    uint32_t holder; /* As in model_state. */
    bool in_startup;
    uint64_t count; /* 0 where METRIC_SAMPLES was not measured. */
} model_sample;

typedef enum model_increment_kind {
    INCREMENT_CALLS,
    /* Time that is in no sample. `count` is raw CPU time, and `amount` raw wall time. */
    INCREMENT_TIME,
    INCREMENT_SAMPLES,    /* Of a process that lacks `has_lines`. */
    INCREMENT_ALLOCATION, /* For this and the next, `record` is one of the model's allocations. */
    INCREMENT_REPLACED,
    INCREMENT_LOCK,     /* `record` is one of the model's locks. */
    INCREMENT_JIT,      /* `record` is one of the model's JIT events. */
    INCREMENT_AWAIT,    /* `record` is one of the model's awaits. */
    INCREMENT_DURATION, /* `record` is one of the model's durations. */
    INCREMENT_TIER,     /* Entries and raw wall time in the tier `label`. */
    /* From here on, `frame` is a process, since these have no thread or call path. */
    INCREMENT_COUNTER, /* `record` is one of the model's counters. */
    INCREMENT_BUCKET,  /* Of the histogram `label`. `amount` is the bucket's `low`. */
    INCREMENT_FREE     /* Of the type `label`. `record` is a vms__age. */
} model_increment_kind;

/* What one update of the file added to a frame's figures. */
typedef struct model_increment {
    model_increment_kind kind;
    uint32_t frame;
    uint32_t record;
    bool in_startup;
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t count;
    uint64_t amount;   /* Bytes, or time. */
    const char *label; /* For INCREMENT_SAMPLES too, it is the tier. */
} model_increment;

/* A call path's self time in one state. (profiler) has none. */
typedef struct model_state {
    /* The name of `holder`, also where a filter dropped that thread; or NULL. */
    const char *holder_name;
    uint32_t holder; /* The thread that held the global lock, or MODEL_NONE. */
    uint32_t node;
    uint32_t function;
    uint32_t line;
    uint32_t state; /* A vms_state, or MODEL_STATE_UNKNOWN. */
    uint64_t wall_ns;
    uint64_t cpu_ns;
} model_state;

typedef struct model_line_time {
    uint64_t self_ns;   /* With the native functions and phases that the line ran directly. */
    uint64_t native_ns; /* The part of `self_ns` that those took. */
    uint64_t total_ns;  /* Under recursion, only the function's innermost activation counts. */
} model_line_time;

/* A function's lines, with line 0 for the rest, add up to its own figures: `total_ns` to its total,
 * and `self_ns` less `native_ns` to its self time. Where a process lacks `has_lines`, its samples
 * give only `wall.self_ns` and `samples`, and the other figures are MODEL_UNKNOWN. */
typedef struct model_line {
    uint32_t function;
    uint32_t line;
    model_line_time wall;
    model_line_time cpu;
    model_line_time await;
    uint64_t samples;
} model_line;

typedef struct model_interval {
    uint32_t process;
    uint64_t start_ns;
    uint64_t duration_ns;
    uint64_t cpu_ns;
    uint64_t paused_ns;
    uint64_t rss_bytes;      /* Or MODEL_UNKNOWN. */
    uint64_t heap_bytes;     /* Or MODEL_UNKNOWN. */
    uint64_t peak_rss_bytes; /* Above `rss_bytes` if the process's record was set in between. */
} model_interval;

/* What one thread did in one interval. The times are raw, and filters on frames do not apply. */
typedef struct model_activity {
    uint32_t interval;
    uint32_t thread;
    uint32_t function; /* The function with the most self time. */
    uint64_t wall_ns;
    uint64_t cpu_ns;
} model_activity;

typedef struct model_allocation {
    const char *type;
    const char *tier; /* NULL where the VM does not report tiers. */
    uint32_t node;
    uint32_t function;
    uint32_t line;
    bool estimated;
    uint64_t count;
    uint64_t bytes;
    uint64_t replaced; /* Removed by the optimiser, and not in `count`; or MODEL_UNKNOWN. */
} model_allocation;

/* One thread's part in a collection. Each figure from `duration_ns` on may be MODEL_UNKNOWN. */
typedef struct model_gc {
    uint64_t seq; /* Counts within its process. */
    uint32_t process;
    uint32_t thread;
    uint32_t flags;    /* VMS_GC_ flags. */
    const char *cause; /* Or NULL. */
    uint64_t start_ns;
    uint64_t duration_ns;
    uint64_t max_pause_ns;
    uint64_t generation;
    uint64_t cleared_bytes;
    uint64_t retained_bytes;
    uint64_t promoted_bytes;
    uint64_t promoted_outside_bytes;
    uint64_t old_roots;
    uint64_t stolen_roots;
    uint64_t cleared_objects;
    uint64_t retained_objects;
    uint64_t promoted_objects;
    uint64_t heap_bytes;
    uint64_t pauses;
    uint64_t cycle_ns; /* From start to end, where the program ran in between. */
} model_gc;

typedef struct model_free {
    const char *type;
    uint64_t gc; /* The `seq` of a collection, or 0 for none. */
    uint32_t process;
    vms__age age;
    uint64_t count;
    uint64_t bytes;
} model_free;

typedef struct model_census {
    uint32_t process;
    vms__census_reason reason;
    /* The live metrics come from this census: the one that the user chose, or else each process's
     * peak, or else its last. */
    bool in_metrics;
    bool estimated;
    uint64_t time_ns;
    uint64_t count; /* The sums of its rows. */
    uint64_t bytes;
} model_census;

typedef enum model_mutability {
    MODEL_IMMUTABLE,
    MODEL_MUTABLE,
    MODEL_MAYBE_MUTABLE
} model_mutability;

typedef struct model_live {
    const char *type;
    uint32_t census;
    uint32_t node;     /* MODEL_NONE if the origin is unknown. The live metrics leave those out. */
    uint32_t function; /* MODEL_NONE likewise. */
    uint32_t line;
    model_mutability mutability;
    uint32_t inherited;  /* 1 if a forked process inherited the objects. */
    uint32_t in_startup; /* 1 if start-up made it. Told apart only with `keeps_increments`. */
    uint64_t count;
    uint64_t bytes;
} model_live;

/* What one chain of references held, at a process's last search. The figures are estimates. */
typedef struct model_holder {
    const char *type;
    const char *chain;
    uint32_t process;
    uint32_t function; /* MODEL_NONE for what came through fork. */
    uint32_t line;
    uint64_t count;
    uint64_t bytes;
} model_holder;

typedef struct model_phase {
    uint32_t parent; /* The phase that it ran inside, or MODEL_NONE. */
    uint32_t function;
    uint64_t count; /* MODEL_UNKNOWN if it was only sampled or estimated. */
    uint64_t self_ns;
    uint64_t total_ns;
} model_phase;

typedef struct model_lock {
    const char *lock;
    uint32_t node;
    uint32_t function;
    uint32_t line;
    uint32_t own_function; /* The innermost frame of the user's own code, or MODEL_NONE. */
    uint32_t own_line;
    uint32_t idle; /* 1 for waits for work, which are no contention. */
    uint64_t waits;
    uint64_t wait_ns;
} model_lock;

/* Sets of kinds of event. */
enum {
    MODEL_JIT_KINDS = VMS_JIT_BIT(VMS_JIT_GENERIC + 1) - 1,
    MODEL_JIT_DEOPTS = VMS_JIT_BIT(VMS_JIT_DEOPT_ONE) | VMS_JIT_BIT(VMS_JIT_DEOPT_ALL)
};

typedef struct model_jit_event {
    const char *reason; /* Or NULL. */
    const char *tier;   /* Where frames went, or what the compiler aimed at; or NULL. */
    vms_jit_kind kind;
    uint32_t node;
    uint32_t function; /* The one concerned, which need not be on the node's path. */
    uint32_t line;
    uint32_t cause_function; /* Or MODEL_NONE. */
    uint32_t cause_line;
    uint64_t count;
    uint64_t time_ns; /* 0 when the VM gave none. */
} model_jit_event;

typedef struct model_counter {
    const char *group;
    const char *name;
    const char *description;
    const char *unit;
    uint64_t value;
} model_counter;

typedef struct model_bucket {
    const char *histogram;
    uint64_t bucket;
    uint64_t low;  /* The values that it holds, from `low` to `high`. */
    uint64_t high; /* MODEL_UNKNOWN for the last bucket, which has no end. */
    uint64_t count;
} model_bucket;

typedef struct model_seen {
    const char *name; /* Of the type, or of the target. */
    uint32_t target;  /* A function for a target site, and otherwise MODEL_NONE. */
    uint32_t shape;
    uint32_t flags; /* VMS_TYPE_ flags. */
    uint64_t count;
} model_seen;

typedef struct model_site {
    const char *operand;
    uint32_t function;
    uint32_t line;
    vms_site_state state;
    bool is_target;
    bool stopped; /* It reached its limit. */
    uint64_t observations;
    uint64_t other; /* Observations that `seen` leaves out. */
    uint32_t seen_count;
    model_seen seen[VMS_SITE_WIDTH]; /* The most frequent first. */
} model_site;

/* Meta rows and notes that several processes share appear once, under the first. */
typedef struct model_meta {
    const char *key;
    const char *value;
    uint32_t process;
} model_meta;

typedef struct model_note {
    const char *text;
    vms_features topic; /* One flag, or 0 for the whole profile. */
    uint32_t is_error;  /* 1 if the process could not record what was asked for. */
    uint32_t process;
} model_note;

typedef struct model_loss {
    const char *what; /* A plural phrase. */
    uint64_t count;
} model_loss;

#endif
