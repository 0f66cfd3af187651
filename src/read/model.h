/* A whole profile in memory: what every view, export and table is made from.
 *
 * Ids are indices into the model's arrays. Texts are the profiled program's own bytes, so pass them
 * through read/text.h before showing them. They are never NULL unless a field says so, and last as
 * long as the model. Times are nanoseconds, and moments count from the start of the first process
 * of their run, or from the origin of a calendar. */
#ifndef VMSCOPE_READ_MODEL_H
#define VMSCOPE_READ_MODEL_H

#include "read/filter.h"
#include "read/records.h"
#include "read/runtimes.h"
#include "read/task_records.h"

typedef enum model_metric_id {
    METRIC_CALLS,
    METRIC_WALL, /* Wall and CPU times have the profiler's cost taken out. */
    METRIC_CPU,
    METRIC_RAW_WALL,
    METRIC_RAW_CPU,
    METRIC_SAMPLES,
    METRIC_ALLOCS,
    METRIC_ALLOC_BYTES,
    METRIC_LIVE, /* From the censuses that have `in_metrics` set. */
    METRIC_LIVE_BYTES,
    METRIC_LOCK_WAITS,
    METRIC_LOCK_TIME,
    METRIC_DEOPTS, /* Deoptimisations of one frame, and of all frames at once. */
    METRIC_AWAIT,  /* The time of suspended tasks, which is no part of any thread's. */
    METRIC_COUNT
} model_metric_id;

typedef enum model_unit { UNIT_COUNT, UNIT_NANOSECONDS, UNIT_BYTES } model_unit;

/* The arrays are never NULL. Those of an unavailable metric hold zeros that must not be shown. */
typedef struct model_metric {
    const char *name;  /* For options: "calls", "wall", "alloc-bytes". */
    const char *title; /* For people: "wall time", "allocated bytes". */
    model_unit unit;
    bool available; /* Some process measured it. `measured` tells for a process or a function. */
    /* Its figures are scaled up from sampled allocations, or scaled down to a part of an update. */
    bool estimated;
    /* It is a time from a process with `distorted` set. Views mark it, and rank by calls. */
    bool distorted;
    uint64_t sum; /* The sum over all nodes but (profiler). Shares are parts of this. */
    uint64_t *node_self;
    uint64_t *node_total;
    /* Self values by frame. The frames of a node add up to the node. In a profile with no lines,
     * this is the same array as `node_self`. */
    uint64_t *frame_self;
    uint64_t *function_self;
    uint64_t *function_total; /* Counts recursive activations once. */
} model_metric;

/* Every model has these two functions, of kind phase, even when no node refers to them. */
enum {
    MODEL_FN_THREAD,  /* "(thread)": each thread's root node. Its self time is outside any frame. */
    MODEL_FN_PROFILER /* "(profiler)": only ever a leaf directly under a root. */
};

typedef struct model_function {
    const char *name;
    /* The name to show. It is `name`, unless that makes a phase or an address look like a
     * function. */
    const char *label;
    const char *file; /* NULL when there is none. */
    const char *path; /* `file` resolved against its process's directory, or NULL. */
    uint32_t line;    /* 0 when unknown. */
    vms_kind kind;
    uint32_t measured; /* Bit n is set if metric n was measured where this function ran. */
    /* It is not the user's own code: it is native, generated, or in a library's folder. */
    bool library;
    bool estimated;  /* Its time is an estimate, as with a collector that the VM hides. */
    bool distorted;  /* It ran in a process whose times are distorted. */
    bool is_machine; /* A frame of machine code, and not one that the VM knows. */
    /* Some node has this function. Otherwise only a record, such as a type site, names it. */
    bool in_tree;
} model_function;

/* Nodes are in depth-first order, thread by thread: the subtree of node n is n to `end` - 1. No two
 * siblings share a function, and every subtree but a root's has some figure or record. */
typedef struct model_node {
    uint32_t parent;       /* MODEL_NONE for a root. */
    uint32_t first_child;  /* Or MODEL_NONE. */
    uint32_t next_sibling; /* Or MODEL_NONE. */
    uint32_t end;
    uint32_t function;
    uint32_t thread;
    uint32_t depth; /* 0 for a root. */
    bool recursive; /* An ancestor has the same function. */
    /* All of the node's time is start-up. Where hidden frames gave it both stages, only its samples
     * tell them apart. */
    bool in_startup;
    bool has_idled;    /* It or a callee waited for work, even if a filter dropped that time. */
    uint64_t first_ns; /* When the path first ran, or MODEL_UNKNOWN. */
} model_node;

typedef struct model_thread {
    uint32_t id; /* The id that users see, which is its index when there is no filter. */
    uint32_t process;
    uint32_t parent; /* The thread that started it, or MODEL_NONE. */
    uint32_t root;
    uint64_t local_id; /* Its id in its process's stream, as the trace has it. */
    uint64_t os_thread;
    const char *name;
    uint64_t start_ns;
    uint64_t end_ns; /* Or MODEL_UNKNOWN. */
    /* About how much time one tick or sample stands for, so that a time T rests on T / tick_ns
     * observations. 0 with the exact clock. */
    uint64_t tick_ns;
    /* The time that `hide_idle` and `hide_service` dropped, of what the other filters keep. */
    uint64_t left_out_ns;
    uint64_t left_out_cpu_ns;
    bool is_service; /* A thread of the VM's own, such as a compiler's, and not of the program. */
    /* It waited for the threads or processes that do its work. That is idle time, but sets no
     * node's `has_idled`. */
    bool is_master;
    /* Stands for all of a process's threads that its runtime does not own, and has only CPU time.
     * These come after every real thread. */
    bool is_foreign;
} model_thread;

typedef enum model_ending {
    /* It is still running, was killed or cut short, or called exec for a program that does not
     * record. */
    ENDING_UNKNOWN,
    ENDING_CLEAN,
    ENDING_EXEC,   /* A later program of its run has its pid, and was not forked. */
    ENDING_REFUSED /* It could not record what was asked, and never began. */
} model_ending;

typedef struct model_process {
    uint32_t id;     /* The id that users see, which is its index when there is no filter. */
    uint32_t parent; /* Or MODEL_NONE. */
    uint64_t pid;
    uint64_t stream;
    uint64_t run;
    const char *command; /* The arguments, quoted as for a shell. */
    const char *runtime;
    const char *directory;
    const char *version;   /* The version of vmscope that recorded it. */
    const char *ring_file; /* The name of the trace's ring file, or NULL. */
    vms_features features; /* 0 if the process refused to start. */
    vms_features supported;
    runtime_family family;
    uint32_t unseen_jit; /* VMS_JIT_BIT of each kind of event that the VM cannot see. */
    uint32_t host_flags; /* VMS_HOST_ flags. */
    uint32_t measured;   /* Bit n is set if metric n was measured. */
    bool exact_clock;
    bool ended_cleanly;
    bool was_killed;    /* A signal ended it, but left it time to finish its profile. */
    bool began_earlier; /* It began before the first of the rotated files that were read. */
    bool has_forked;    /* Some recorded process was forked from it. */
    bool has_foreign_threads;
    bool has_states;
    bool has_tasks;
    bool has_lines; /* Its samples have the line of every frame. */
    bool distorted; /* Its call hooks changed its times in ways that cannot be taken out. */
    /* The filter's stretch ends inside an update, so counts in it are estimates. */
    bool splits_an_update;
    /* When the program that replaced it by exec started, or MODEL_UNKNOWN. */
    uint64_t successor_ns;
    uint64_t rate;
    uint64_t alloc_rate; /* Above 0, allocations, frees and censuses are estimates. */
    uint64_t realtime_ns;
    uint64_t start_ns;
    /* Up to the last update of the file. This and the fields after it count only the filter's
     * stretch. */
    uint64_t duration_ns;
    uint64_t paused_ns;
    uint64_t cpu_ns; /* Of the whole process, the profiler included. */
    uint64_t ticks;
} model_process;

typedef struct model_span {
    uint64_t start_ns;
    uint64_t end_ns;
} model_span;

/* Declares `type *name` and its length. */
#define MODEL_ARRAY(type, name, count)                                                             \
    type *name;                                                                                    \
    uint32_t count

typedef struct model {
    const char *path;
    const char *command;        /* Of the first run, quoted as for a shell; or empty. */
    uint64_t realtime_ns;       /* When that run began, since 1970. */
    uint64_t duration_ns;       /* From `filter.from_ns` to the last moment of any process. */
    uint64_t whole_duration_ns; /* The same with no stretch chosen. */
    uint64_t ticks;             /* Over all processes. */
    uint32_t run_count;         /* Above 1 after a merge. */
    vms_features features;      /* What any process recorded. */
    uint32_t host_flags;        /* The VMS_HOST_ flags of any process. */
    uint32_t unseen_jit;        /* The kinds that no process which recorded `jit` can see. */
    bool has_states;            /* Some process has `has_states`. */
    bool has_lines;             /* Some process has `has_lines`. */
    bool lacks_symbols;         /* Some machine code has not been looked up in its binary. */
    bool on_clock; /* It was loaded with a calendar, so every moment counts from `realtime_ns`. */
    bool filtered;
    model_filter filter; /* A copy of the filter that it was loaded with. */

    model_metric metrics[METRIC_COUNT];
    MODEL_ARRAY(model_process, processes, process_count); /* By run, then by start. */
    MODEL_ARRAY(model_thread, threads, thread_count);
    MODEL_ARRAY(model_function, functions, function_count);
    MODEL_ARRAY(model_node, nodes, node_count);
    MODEL_ARRAY(model_frame, frames, frame_count);
    MODEL_ARRAY(model_sample, samples, sample_count); /* In no order. */
    MODEL_ARRAY(model_state, states, state_count);    /* Of the processes with `has_states`. */
    /* Empty unless the options ask for them. */
    MODEL_ARRAY(model_increment, increments, increment_count);

    MODEL_ARRAY(model_tier, tiers, tier_count); /* Empty where the VM does not report tiers. */
    MODEL_ARRAY(model_line, lines, line_count);
    MODEL_ARRAY(model_interval, intervals, interval_count);  /* By process, then by time. */
    MODEL_ARRAY(model_activity, activities, activity_count); /* By interval. */
    MODEL_ARRAY(model_allocation, allocations, allocation_count);
    MODEL_ARRAY(model_gc, gcs, gc_count);
    MODEL_ARRAY(model_free, frees, free_count);
    MODEL_ARRAY(model_census, censuses, census_count); /* By process, then by time. */
    MODEL_ARRAY(model_live, live, live_count);
    MODEL_ARRAY(model_holder, holders, holder_count);
    MODEL_ARRAY(model_phase, phases, phase_count); /* Parents come before their children. */
    MODEL_ARRAY(model_lock, locks, lock_count);
    MODEL_ARRAY(model_await, awaits, await_count);
    MODEL_ARRAY(model_spawn, spawns, spawn_count);
    MODEL_ARRAY(model_duration, durations, duration_count);
    MODEL_ARRAY(model_instance, instances, instance_count);
    MODEL_ARRAY(model_instance_part, instance_parts, instance_part_count);
    MODEL_ARRAY(model_stall, stalls, stall_count);
    MODEL_ARRAY(model_jit_event, jit_events, jit_event_count);
    MODEL_ARRAY(model_counter, counters, counter_count);
    MODEL_ARRAY(model_bucket, buckets, bucket_count); /* By histogram, then by bucket. */
    MODEL_ARRAY(model_site, sites, site_count);
    MODEL_ARRAY(model_meta, meta, meta_count);
    MODEL_ARRAY(model_note, notes, note_count);
    MODEL_ARRAY(model_loss, losses, loss_count);
    MODEL_ARRAY(model_span, gaps, gap_count);           /* Where a folder has no profile. */
    MODEL_ARRAY(const char *, warnings, warning_count); /* Sentences about damage to the file. */

    /* From a source file's path to its SHA-256 in hex, which is empty if more than one version may
     * have run. NULL if the profile has none. read/source_file.h checks files against it. */
    GHashTable *digests;
    GStringChunk *texts;
} model;

#define MODEL_ERROR (g_quark_from_static_string("vmscope-model"))

typedef enum model_error {
    MODEL_ERROR_FILE,  /* Unreadable, empty, no profile, or of a later format. */
    MODEL_ERROR_LIMIT, /* Past a limit on size. */
    MODEL_ERROR_FILTER /* The filter matches nothing. */
} model_error;

/* A stack at which a thread was blocked, or waited for a lock. */
typedef struct model_wait {
    const model_process *process;
    const model_thread *thread;
    bool on_main_thread;
    vms_state state;
    const model_function *stack; /* Innermost first, and before any filter. */
    size_t depth;
} model_wait;

typedef enum model_idleness {
    NOT_IDLE,
    IDLE_FOR_WORK,
    IDLE_AS_MASTER /* A main thread waits for the threads or processes that do its work. */
} model_idleness;

/* For a folder of profiles: puts all its runs on one clock, and says which stretches have no file.
 * See read/folder.h. */
typedef struct model_calendar {
    uint64_t origin_ns; /* Since 1970. */
    GArray *gaps;       /* model_span, from the origin. */
    GPtrArray *warnings;
    uint64_t damaged_bytes;
} model_calendar;

/* Zero asks for the whole profile, with no progress reports. */
typedef struct model_options {
    model_filter filter;
    void (*progress)(void *context, double fraction); /* Called often, from 0 up to 1. */
    void *context;
    model_idleness (*is_idle)(const model_wait *wait);  /* See analyze/idle.h. */
    bool (*loads_code)(const model_function *function); /* See analyze/startup.h. */
    uint64_t memory_cap;                                /* In bytes. 0 is what the system allows. */
    const model_calendar *calendar;                     /* Or NULL. */
    bool keeps_increments;
} model_options;

/* Reads a profile, or as much of it as is whole. `options` may be NULL. An error is one line that
 * names the file. `name` stands for the path in messages. */
model *model_load(const char *path, const model_options *options, GError **error);
model *model_load_bytes(const void *bytes, size_t size, const char *name,
                        const model_options *options, GError **error);
void model_destroy(model *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(model, model_destroy)

/* The metric of that name, or METRIC_COUNT. "time" is "wall". */
model_metric_id model_metric_find(const char *name);

/* The name, title and unit of a metric, with no figures. */
const model_metric *model_metric_describe(model_metric_id metric);

/* What must be recorded to measure a metric, or 0 for a time. */
vms_features model_metric_feature(model_metric_id metric);

static inline bool model_measures(uint32_t measured, model_metric_id metric) {
    return (measured >> metric) & 1;
}

static inline const model_process *model_process_of(const model *profile, uint32_t node) {
    return &profile->processes[profile->threads[profile->nodes[node].thread].process];
}

static inline const runtime_traits *model_runtime(const model_process *process) {
    return runtime_traits_of(process->family);
}

static inline bool model_is_main_thread(const model_thread *thread, const model_process *process) {
    if (model_runtime(process)->main_thread)
        return g_str_equal(thread->name, model_runtime(process)->main_thread);
    return thread->os_thread ? thread->os_thread == process->pid : thread->local_id == 1;
}

static inline model_ending model_ending_of(const model_process *process) {
    if (!process->features && process->supported)
        return ENDING_REFUSED;
    if (process->ended_cleanly)
        return ENDING_CLEAN;
    return process->successor_ns != MODEL_UNKNOWN ? ENDING_EXEC : ENDING_UNKNOWN;
}

/* The frame whose function and line stand for this one: the innermost script frame, if any. */
static inline const model_frame *model_script_frame(const model *profile, uint32_t frame) {
    uint32_t script = profile->frames[frame].script;
    return &profile->frames[script == MODEL_NONE ? frame : script];
}

/* Whether a function is the user's own code. */
static inline bool model_is_own(const model_function *function) {
    return function->kind == VMS_KIND_SCRIPT && !function->library;
}

/* The frame itself or its nearest caller that is the user's own code, or MODEL_NONE. */
static inline uint32_t model_own_frame(const model *profile, uint32_t frame) {
    uint32_t blamed = profile->frames[frame].blamed;
    uint32_t function = profile->nodes[profile->frames[blamed].node].function;
    return model_is_own(&profile->functions[function]) ? blamed : MODEL_NONE;
}

/* Whether a function is the code of a file that lies outside all of the file's functions. */
bool model_is_top_level(const model_function *function);

/* `value` as a part of the metric's sum, from 0 to 1. */
static inline double model_share(const model_metric *metric, uint64_t value) {
    return metric->sum ? MIN(1.0, (double)value / (double)metric->sum) : 0;
}

/* Gives a metric new arrays of totals and by function, and its sum, from its `node_self`. */
void model_add_up(const model *profile, model_metric *metric);

typedef struct model_edge {
    uint32_t caller; /* MODEL_FN_THREAD for an outermost frame. */
    uint32_t callee;
    uint64_t calls;
    uint64_t self;  /* The callee's, when called from this caller. */
    uint64_t total; /* Counts an edge once where it repeats on a stack. */
} model_edge;

/* The call graph for one metric, as a new array of model_edge, in order of first appearance. */
GArray *model_edges(const model *profile, model_metric_id metric);

/* The words that the tables use. */
const char *model_kind_name(vms_kind kind);
const char *model_jit_kind_name(vms_jit_kind kind);
const char *model_execution_name(model_execution how); /* NULL for an unknown one. */
const char *model_site_state_name(vms_site_state state);
const char *model_state_name(uint32_t state);    /* NULL for MODEL_STATE_UNKNOWN. */
const char *model_stage_name(model_stage stage); /* NULL for STAGE_ANY. */
const char *model_age_name(vms__age age);        /* NULL for an unknown age. */
const char *model_census_reason_name(vms__census_reason reason);
const char *model_ending_name(model_ending ending);   /* NULL for an unknown one. */
const char *model_feature_name(vms_features feature); /* NULL unless it is a single flag. */

#endif
