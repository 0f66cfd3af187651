/* Writes profiles row by row, so that a test states exactly what a file holds. */
#ifndef VMSCOPE_TESTS_PROFILE_BUILDER_H
#define VMSCOPE_TESTS_PROFILE_BUILDER_H

#include "format/encode.h"
#include "format/varint.h"
#include "read/model.h"

#define MS ((uint64_t)1000000)

/* The functions that begin_process defines. All are script functions in main.lua, at ten times
 * their place in this list, but for those that say otherwise. */
enum {
    FN_MAIN = 10,
    FN_A,
    FN_B,
    FN_C,
    FN_NATIVE,  /* "native" */
    FN_LIBRARY, /* "library", in /usr/share/lib/util.lua. */
    FN_REGION,  /* "region" */
    FN_MARK     /* "mark", a phase. */
};

enum { LABEL_TABLE = 10, LABEL_STRING, LABEL_REASON };

typedef vms__encoder profile_builder;

void builder_clear(profile_builder *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(profile_builder, builder_clear)

typedef struct process_spec {
    vms_features features;
    uint32_t flags;
    uint64_t pid;
    uint64_t parent_pid;
    uint64_t start_ns;
    uint64_t alloc_rate;
} process_spec;

/* Starts the run if need be, then a stream with the names above and a thread 1, "main". */
void begin_process(profile_builder *file, process_spec process);
#define PROCESS(file, ...) begin_process(file, (process_spec){__VA_ARGS__})

/* Both end the chunk that is open. Rows follow with VMS__ROW. */
void begin_chunk(profile_builder *file, vms__chunk_type type);
#define HEADED(file, type, ...) (begin_chunk(file, type), VMS__ROW(file, __VA_ARGS__))

/* A row of numbers and then texts: ROW_WITH(file, TEXTS("a", "b"), 1, 2). */
void finish_row(profile_builder *file, const char *const *texts);
#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define ROW_WITH(file, texts, ...)                                                                 \
    (vms__row_begin(file), VMS__NUMBERS(file, __VA_ARGS__), finish_row(file, texts))

/* An interval of one second with a thousand ticks. Costs are in nanoseconds; 0 is unavailable. */
void add_interval(profile_builder *file, uint64_t second, uint64_t script_call,
                  uint64_t native_call, uint64_t allocation);

/* Nodes are numbered from 1. */
typedef struct node_spec {
    uint64_t parent;
    uint64_t fn;
    uint64_t calls;
    uint64_t time_ns; /* Both wall and CPU. */
    uint64_t tier;
} node_spec;

void add_tree(profile_builder *file, uint64_t thread, const node_spec *nodes, size_t count);
#define TREE(file, thread, ...)                                                                    \
    add_tree(file, thread, (const node_spec[]){__VA_ARGS__},                                       \
             sizeof((const node_spec[]){__VA_ARGS__}) / sizeof(node_spec))

/* Places are numbered from 1. */
typedef struct place_spec {
    uint64_t parent;
    uint64_t node;
    uint64_t line;
} place_spec;

void add_places(profile_builder *file, uint64_t thread, const place_spec *places, size_t count);
#define PLACES(file, thread, ...)                                                                  \
    add_places(file, thread, (const place_spec[]){__VA_ARGS__},                                    \
               sizeof((const place_spec[]){__VA_ARGS__}) / sizeof(place_spec))

/* Stands for one sample in each of its milliseconds. */
typedef struct sample_spec {
    uint64_t end_ms;
    uint64_t node;
    uint64_t place;
    uint64_t cpu_ms;
    uint64_t off_cpu_ms;
    vms_state state;
    uint64_t holder;
    uint64_t tier;
    uint64_t phase;
} sample_spec;

void add_samples(profile_builder *file, uint64_t thread, const sample_spec *samples, size_t count);
#define SAMPLES(file, thread, ...)                                                                 \
    add_samples(file, thread, (const sample_spec[]){__VA_ARGS__},                                  \
                sizeof((const sample_spec[]){__VA_ARGS__}) / sizeof(sample_spec))

void end_process(profile_builder *file);

/* Two processes that between them have every type of chunk of format version 1. */
void build_full_profile(profile_builder *file);

/* A process that the recorder sampled for two seconds, with places and states. */
void build_sampled_profile(profile_builder *file);

/* Loads what has been written and checks the model's invariants. Any failure ends the program. */
model *load_filtered(profile_builder *file, model_filter filter);
model *load(profile_builder *file);

/* The rows of a query as "a,b; c,d", valid until the next call. */
const char *query(const model *profile, const char *sql);

/* Every row of every table that does not depend on ids, for g_free. */
char *describe_profile(const model *profile);

/* Ends the program if the model breaks a promise of read/model.h. */
void check_invariants(const model *profile);

#endif
