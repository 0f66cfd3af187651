/* The draft is a profile on its way from the file to the model. The ids of all streams have become
 * shared ones, but nothing is filtered, pruned or in its final order. Only src/read uses it.
 *
 * load.c calls read_process for each process, then add_outside_cpu, and then the steps of
 * build.h. */
#ifndef VMSCOPE_READ_DRAFT_H
#define VMSCOPE_READ_DRAFT_H

#include "read/machine_names.h"
#include "read/model.h"
#include "read/streams.h"

enum { WALL, CPU, CLOCKS };

typedef struct draft_function {
    const char *name;
    const char *file;
    uint32_t line;
    vms_kind kind;
    const char *path;
    bool library;
    bool is_from_string; /* It has no source file. See claim_string_code in read_tree.c. */
    bool estimated;
    bool loads_code;
    bool is_machine;
    uint32_t in_model; /* Its id in the model, or MODEL_NONE while nothing needs it. */
    uint32_t account;  /* For cost.c: its account in the last process that ran it. */
    uint32_t activity; /* For activities.c: the activity that `active_ns` is for. */
    uint64_t active_ns;
} draft_function;

/* A parent comes before its children. */
typedef struct draft_node {
    uint32_t parent;
    uint32_t function;
    uint32_t thread;
    uint16_t listed; /* How many children the list has. Any others are in the tree's `wide`. */
    bool in_startup;
    bool has_idled;
    uint32_t last_child;
    uint32_t previous_sibling;
    uint64_t first_ns;
    uint64_t calls;
    uint64_t raw[CLOCKS];
    uint64_t time[CLOCKS];
    double call_cost; /* The cost of the calls of this node, which it shares with its parent. */
    double cost;      /* All of the profiler's work that fell in this node. */
} draft_node;

typedef struct draft_tree {
    row_set nodes;
    row_set wide;
} draft_tree;

/* Two kinds of detail beside those of vms__detail_kind. */
enum { DETAIL_TIER = 0, DETAIL_LIVE = 15 };

/* A detail is any record that belongs to a node, such as allocations at one line. `count` and
 * `amount` are as docs/format.md has them for its kind. For a tier they are calls and raw wall
 * time, and for live data they are objects and bytes. */
typedef struct draft_detail {
    const char *label;
    union {
        const char *tier;
        /* The references that hold live data, or NULL. With a chain, `census` is the id of a
         * process. */
        const char *chain;
    };
    uint32_t kind;
    uint32_t node; /* MODEL_NONE for live data of unknown origin. */
    uint32_t function;
    uint32_t line;
    uint32_t cause_function;
    uint32_t cause_line;
    uint32_t census;
    uint32_t place;
    uint32_t flags; /* VMS__LIVE_ flags, or 1 for a replaced allocation or an idle wait. */
    uint64_t count;
    uint64_t amount;
} draft_detail;

/* The line at which a node stood. Place 0 is none, and a parent comes before its children. */
typedef struct draft_place {
    uint32_t parent;
    uint32_t node;
    uint32_t line;
} draft_place;

typedef struct draft_sample {
    const char *tier;
    const char *library;
    uint32_t node;
    uint32_t place;
    uint32_t state;
    uint32_t holder; /* A thread, or MODEL_NONE. */
    /* The slow runs of regions that the sample was in, as indices plus one; or 0. */
    uint32_t instances[VMS__SAMPLE_INSTANCES];
    bool in_startup;
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t count;
    uint64_t raw[CLOCKS];
    uint64_t time[CLOCKS];
} draft_sample;

typedef model_instance draft_instance; /* One slow run of a region, with the draft's ids. */

typedef struct draft_instance_wait {
    uint32_t instance;
    uint32_t node; /* MODEL_NONE for short waits that the recorder added together. */
    uint32_t place;
    uint32_t frame; /* In the model, or MODEL_NONE, once frames are built. */
    uint64_t time_ns;
} draft_instance_wait;

/* For each interval, the CPU time that no recorded thread used. */
typedef struct outside_cpu {
    uint64_t profiler_ns;
    uint64_t other_ns;
} outside_cpu;

/* A node's time that `hide_idle` or `hide_service` dropped. */
typedef struct draft_left_out {
    uint32_t node;
    uint64_t time[CLOCKS];
} draft_left_out;

typedef struct draft_tier {
    const char *name;
    model_execution execution;
    bool is_inlined;
} draft_tier;

/* One type or target of a site. */
typedef struct draft_seen {
    const char *name;
    uint32_t site;
    uint32_t target;
    uint32_t shape;
    uint32_t flags;
    uint32_t namesake; /* Tells apart the classes of one process that have the same description. */
    uint64_t count;
} draft_seen;

typedef struct draft_profile {
    model *profile;
    stream_index *index;
    machine_names machine_names;
    draft_tree tree;
    model_idleness (*is_idle)(const model_wait *wait);
    bool (*loads_code)(const model_function *function);
    bool has_loaders; /* Some function loads code. */
    uint32_t next_thread_id;
    /* The `id` of each process that has threads which its runtime does not own, whether or not the
     * filter keeps it. */
    row_set foreign_processes;
    uint32_t estimated; /* Bit n is set if the filter's stretch made metric n an estimate. */
    row_set functions, details, places, samples, outside, seen, left_out, instances, instance_waits;
    row_set tiers;           /* By name. The first process to use one says what it is. */
    GPtrArray *thread_names; /* The names of all threads, also of those that the filter drops. */
    /* These hold the model's own types, with the draft's ids. */
    row_set threads, intervals, activities, gcs, frees, censuses, counters, buckets, sites, meta,
        notes, losses, lines, stalls;
    row_set model_functions;
    bool keeps_increments;
    row_set increments;
} draft_profile;

void draft_init(draft_profile *draft, model *profile, stream_index *index);
void draft_clear(draft_profile *draft);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(draft_profile, draft_clear)

/* Both intern a text, so that equal ones have one address. A text ends at a NUL, or at `limit`. */
const char *draft_intern(draft_profile *draft, const char *text);
const char *draft_text(draft_profile *draft, vms__span bytes, size_t limit);

#define LOST_NAME "(lost)"
#define UNSAMPLED_NAME "(unsampled)"
#define FOREIGN_NAME "(other threads)"

/* The id of the function with the name, file, line and kind of `function`. */
uint32_t draft_function_id(draft_profile *draft, draft_function function);
uint32_t draft_phase_id(draft_profile *draft, const char *name);

static inline draft_function *draft_function_at(const draft_profile *draft, uint32_t function) {
    return (draft_function *)draft->functions.data + function;
}

/* The function as the model will have it, with no figures. */
model_function draft_describe_function(const draft_profile *draft, uint32_t function);

/* The model's id for a function of the draft, which this adds to the model if it is new. MODEL_NONE
 * gives MODEL_NONE. */
uint32_t draft_keep_function(draft_profile *draft, uint32_t function);

void draft_add_loss(draft_profile *draft, const char *what, uint64_t count);

draft_tree tree_new(uint64_t *spent);
void tree_clear(draft_tree *tree);
uint32_t tree_add_root(draft_tree *tree, uint32_t thread, uint64_t first_ns);

/* Finds or adds a child. */
uint32_t tree_child(draft_tree *tree, uint32_t parent, uint32_t function);

static inline draft_node *tree_at(const draft_tree *tree, uint32_t node) {
    return (draft_node *)tree->nodes.data + node;
}

/* A walk of the tree meets functions in no order, and those of a large profile are not in the
 * cache. So the walk prefetches the function of the node ROWS_AHEAD further on. That node need not
 * exist. */
__attribute__((always_inline)) static inline void
draft_prefetch_function(const draft_profile *draft, uint32_t node) {
    if (node >= draft->tree.nodes.count)
        return;
    const draft_function *function =
        draft_function_at(draft, tree_at(&draft->tree, node)->function);
    __builtin_prefetch(&function->kind);
    __builtin_prefetch(&function->active_ns);
}

/* Rounds a figure that a damaged file may have put out of range. */
static inline uint64_t whole_number(double value) {
    return value > 0 ? (uint64_t)(MIN(value, 0x1p63) + 0.5) : 0;
}

/* The part of `value` that `part` is of `whole`. */
static inline uint64_t in_proportion(uint64_t value, uint64_t part, uint64_t whole) {
    return whole ? whole_number((double)value * ((double)part / (double)whole)) : 0;
}

/* `part` is from 0 to 1. */
static inline uint64_t part_of(uint64_t value, double part) {
    return part < 1 ? whole_number((double)value * part) : value;
}

#endif
