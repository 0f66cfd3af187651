/* Reads the streams of one process into the draft. Each read_ function takes the payload of one
 * type of chunk. "Local" ids are those of the stream. */
#ifndef VMSCOPE_READ_PROCESS_H
#define VMSCOPE_READ_PROCESS_H

#include "read/draft.h"
#include "read/event_costs.h"
#include "read/id_list.h"
#include "read/limits.h"

typedef struct local_node {
    uint32_t node; /* In the draft. */
    uint32_t tier;
    uint32_t machine_code; /* Its index in the reader's `machine_codes`, plus one; or 0. */
} local_node;

typedef struct local_thread {
    uint64_t id;
    uint64_t parent;
    uint32_t thread; /* In the draft. */
    uint32_t root;
    id_list nodes;  /* local_node */
    id_list places; /* The draft's ids of its places, as uint32_t. */
    uint64_t unsampled[CLOCKS];
    uint64_t samples;
    uint64_t sampled_ns;
    const struct process_leg *first_leg; /* The first stream that defined it, or NULL. */
} local_thread;

/* How much of the time that `metrics` chunks gave a node lies in the filter's stretch. */
typedef struct node_portion {
    uint32_t node;
    double whole[CLOCKS];
    double inside[CLOCKS];
} node_portion;

typedef struct machine_line {
    uint32_t function;
    uint32_t line;
} machine_line;

/* An instruction. It has `count` machine lines from `first`, the outermost first. */
typedef struct machine_code {
    uint64_t fn;
    uint32_t first;
    uint32_t count;
} machine_code;

typedef struct known_instance {
    uint64_t serial;
    uint32_t index; /* In the draft. */
} known_instance;

/* A leg is one stream of a process. Rotation gives a process one leg in each file. */
typedef struct process_leg {
    const file_stream *stream;
    uint64_t start_ns; /* The stream's own moments count from here. */
} process_leg;

typedef struct process_legs {
    process_leg *first; /* In order of time. */
    uint32_t count;
} process_legs;

typedef struct said_texts {
    const char *first, *second;
} said_texts;

typedef struct process_reader {
    draft_profile *draft;
    model_process *process;
    uint32_t id;
    /* Where this process's part of the draft begins. */
    uint32_t first_node, first_detail, first_interval, first_sample, first_activity;

    const process_leg *leg;      /* The leg that is being read. */
    const process_leg *peak_leg; /* The leg with the highest peak of live bytes. */
    bool is_later_leg;
    row_set said; /* said_texts: the meta rows and notes so far. */
    /* The highest number of a collection so far, and what must be added to the numbers in this
     * leg. */
    uint64_t last_gc, gcs_before;

    const model_filter *filter;
    double part; /* How much of the update that is being read lies in the filter's stretch. */
    /* The stream was compacted by `merge`, so its figures are sums over all of its updates. */
    bool is_compacted;
    row_set portions; /* node_portion, only where a stretch is chosen. */
    /* Sums over the whole process, whatever stretch the filter chooses. */
    uint64_t whole_ticks, whole_paused_ns, whole_cpu_ns, whole_other_ns;
    uint64_t record_rss_bytes; /* The most resident memory that the process has had so far. */
    /* The moment of the last search for holders that the filter keeps, plus one. */
    uint64_t holders_ns;
    bool has_sample_details;
    bool runs_a_string;       /* The user's code has run a string, or is one. */
    row_set string_functions; /* The draft's ids of the string code that was seen before that. */
    uint32_t jit_kinds;       /* The kinds of JIT event that the process has reported. */

    row_set definitions; /* Of functions, labels, tiers and observations. */
    row_set namesakes;   /* How many type observations have each description. */
    row_set threads;     /* local_thread */
    row_set censuses;    /* The heads of the census chunks. */
    row_set instances;   /* known_instance */
    row_set machine_codes, machine_lines;
    row_set slots;         /* The state of each site. */
    row_set waits;         /* The stacks that waited, and whether each is idle. */
    GHashTable *libraries; /* The folders that hold library code. */
    event_costs costs;
    uint64_t update_start_ns, update_end_ns; /* Of the update that is being read. */

    /* By the stream's id of a function: its id in the draft, plus one. Every node looks its
     * function up, and this array stays in the cache. */
    uint32_t *known_functions;
    uint32_t known_function_limit;
} process_reader;

/* Gives the model the processes that `filter` keeps. Returns the process_legs of every process, by
 * its id. */
GArray *list_processes(draft_profile *draft, const char *filter);

void read_process(draft_profile *draft, uint32_t process, const process_legs *legs,
                  void (*after_chunk)(void *context, const vms__chunk *chunk), void *context);

/* For a process that the filter drops: uses up the ids that its threads would have had, so that
 * later threads keep theirs. */
void skip_process(draft_profile *draft, uint32_t id, const process_legs *legs);

/* Takes the next row of a payload. It is false early when memory is short, which makes the whole
 * load fail. */
static inline bool next_row(const process_reader *reader, vms__span *payload, vms__span *row) {
    return limits_fit(reader->draft->index) && vms__take_row(payload, row);
}

// NOLINTBEGIN(bugprone-macro-parentheses): `sample` is part of a declaration.
#define EACH_OWN_SAMPLE(sample, reader)                                                            \
    for (draft_sample *sample = first_own_sample(reader);                                          \
         sample && rows_index(&(reader)->draft->samples, sample) < (reader)->draft->samples.count; \
         sample++)
// NOLINTEND(bugprone-macro-parentheses)

static inline draft_sample *first_own_sample(const process_reader *reader) {
    const row_set *samples = &reader->draft->samples;
    return samples->count > reader->first_sample ? rows_at(samples, reader->first_sample) : NULL;
}

/* With calls and the exact clock, samples only say how the time of `metrics` chunks is split. */
static inline bool is_timed_exactly(const model_process *process) {
    return process->exact_clock && (process->features & VMS_RECORD_CALLS);
}

static inline const char *take_name(const process_reader *reader, vms__span *row) {
    return draft_text(reader->draft, vms__take_span(row), LIMIT_NAME_BYTES);
}

/* read_names.c. An id whose definition is missing gives (lost). */
void names_begin(process_reader *reader);
void names_end(process_reader *reader);
void read_definitions(process_reader *reader, vms__chunk_type type, vms__span payload);
void read_meta(process_reader *reader, vms__span payload);
void read_sources(process_reader *reader, vms__span payload);
void read_notes(process_reader *reader, vms__span payload);
uint32_t function_of(process_reader *reader, uint64_t fn);
const char *label_of(process_reader *reader, uint64_t label); /* NULL for 0. */
const char *type_of(process_reader *reader, uint64_t label);  /* "(unknown)" for 0. */
const char *tier_of(process_reader *reader, uint64_t tier);   /* NULL if the VM has no tiers. */
draft_seen observation_of(process_reader *reader, uint64_t observation);

/* legs.c */
/* Call it before any leg is read. */
void legs_compare(process_reader *reader, const process_legs *legs);
void leg_follow_on(process_reader *reader); /* Call it before each leg but the first. */
/* Whether an earlier leg had these interned texts. */
bool leg_repeats(process_reader *reader, const char *first, const char *second);

/* read_addresses.c */
void read_addresses(process_reader *reader, vms__span payload);
const machine_code *machine_code_of(const process_reader *reader, uint64_t fn); /* Or NULL. */

static inline const machine_line *machine_line_of(const process_reader *reader,
                                                  const machine_code *code, uint32_t level) {
    return rows_at(&reader->machine_lines, code->first + level);
}

/* read_tree.c */
void read_threads(process_reader *reader, vms__span payload);
void read_nodes(process_reader *reader, vms__span payload);
/* The result is valid until the next call. */
local_thread *thread_of(process_reader *reader, uint64_t id);
local_node node_of(process_reader *reader, const local_thread *thread, uint64_t id);
uint32_t child_of(process_reader *reader, uint32_t parent, uint32_t function);
void threads_end(process_reader *reader);

/* read_figures.c */
typedef struct stored_interval {
    uint64_t start_ns, end_ns, cpu_ns, ticks, paused_ns, profiler_ns, other_ns;
    uint64_t rss_bytes, heap_bytes, record_rss_bytes, jit_kinds; /* Each may be MODEL_UNKNOWN. */
} stored_interval;
stored_interval decode_interval(vms__span row);
void read_intervals(process_reader *reader, vms__span payload);
void read_metrics(process_reader *reader, vms__span payload);
void read_details(process_reader *reader, vms__span payload);
void add_detail(process_reader *reader, draft_detail detail);

/* read_samples.c */
void read_places(process_reader *reader, vms__span payload);
uint32_t place_of(const local_thread *thread, uint64_t id); /* 0 if it is not defined. */
void read_samples(process_reader *reader, vms__span payload);
/* Makes the samples parts of their nodes' final times. */
void fit_samples(process_reader *reader);

/* read_tasks.c. Samples name their instances, so those are listed first. */
void list_instances(process_reader *reader, vms__span payload);
uint32_t instance_of(const process_reader *reader, uint64_t serial); /* Or MODEL_NONE. */
void read_instance_waits(process_reader *reader, vms__span payload);
void read_stalls(process_reader *reader, vms__span payload);

/* idleness.c */
void idleness_begin(process_reader *reader);
bool is_idle_wait(process_reader *reader, uint32_t node, vms_state state);
void find_idleness(process_reader *reader);
void leave_out_idleness(process_reader *reader);

/* startup.c. Needs the idle states, and the times before any filter. */
void find_startup(process_reader *reader);

/* activities.c */
void add_sampled_activities(process_reader *reader);

/* stretch.c: the filters on time and state. */
void stretch_enter_update(process_reader *reader, uint64_t start_ns, uint64_t end_ns);
void stretch_enter_compacted(process_reader *reader);
uint64_t stretch_calls(process_reader *reader, uint64_t calls);
void stretch_note_time(process_reader *reader, uint32_t node, const uint64_t *time);
/* Whether a detail is in the filter's stretch. If it is partly so, this scales its figures. */
bool stretch_keeps_detail(process_reader *reader, draft_detail *detail);
void stretch_cut_times(process_reader *reader);
void stretch_cut_process(process_reader *reader);

/* outside_cpu.c */
/* Takes the sums of all its intervals. */
bool find_foreign_threads(draft_profile *draft, uint32_t id, uint64_t cpu_ns, uint64_t other_ns);
/* Once every process is read, gives rows to the CPU time of no recorded thread. */
void add_outside_cpu(draft_profile *draft);

/* increments.c */
/* Adds an increment, with the stretch of the update that is being read. */
void note_increment(process_reader *reader, model_increment increment);
void note_node_increments(process_reader *reader, uint32_t node, uint64_t calls,
                          const uint64_t *time);
void note_detail_increment(process_reader *reader, const draft_detail *sums, uint64_t count,
                           uint64_t amount);

/* read_memory.c */
void memory_begin(process_reader *reader);
void read_census_head(process_reader *reader, vms__span payload);
void list_censuses(process_reader *reader);
void read_census(process_reader *reader, vms__span payload);
void read_holders_head(process_reader *reader, vms__span payload);
void read_holders(process_reader *reader, vms__span payload);
void number_collections(process_reader *reader, vms__span payload);
void read_collections(process_reader *reader, vms__span payload);
void read_frees(process_reader *reader, vms__span payload);

/* read_counters.c */
void read_counters(process_reader *reader, vms__span payload);
void read_histogram(process_reader *reader, vms__span payload);
void read_losses(process_reader *reader, vms__span payload);

/* read_sites.c */
void sites_begin(process_reader *reader);
void read_sites(process_reader *reader, vms__span payload);
void sites_end(process_reader *reader);

/* cost.c: sets `time` from `raw` in the process's nodes, and gives the difference to (profiler). */
void take_out_cost(process_reader *reader, uint64_t tick_ns);

#endif
