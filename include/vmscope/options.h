/* What to record, and where. Options are set by name, from text, so that the command, the
 * environment and every language module share one vocabulary and one set of error messages.
 *
 *   output        the profile's path. Without it the profile stays in memory, up to trace-limit
 *                 and 64M more; see vms_save.
 *   append        1 adds to an existing profile instead of replacing it.
 *   record        a comma-separated list of feature names. Default: the VM's own choice.
 *   clock         ticks (default) or exact.
 *   only, skip    a glob pattern on a function's name, file, or file:line. Each may repeat.
 *                 Any tail of the file's path will do, and a backslash is an ordinary character.
 *   filter-log    a file that gets one line for each decision of the entry filter.
 *   rate          samples per CPU second, 1 to 10000. Default: the VM's own choice, which is
 *                 usually 1000; or what the kernel allows.
 *   flush         seconds between updates of the file. Default: 1.
 *   label         KEY=VALUE, which becomes the meta row `label.KEY`. It may repeat.
 *   rotate        seconds after which a new stream begins, which needs nothing from the last.
 *                 The vmscope command gives each a file of its own.
 *   paused        1 starts paused.
 *   signal        the name of a signal that pauses and resumes, such as USR2.
 *   thread        a glob pattern. Only threads with a matching name are timed and sampled.
 *   alloc-rate    the mean number of bytes between sampled allocations. 0 records all. Default:
 *                 the VM's own choice, which is usually 0.
 *   census        seconds between censuses of live objects. Default: 0, none on a timer.
 *   holders       1 finds what holds the live objects; see holders.h.
 *   type-limit    observations after which a type-feedback site stops. Default: 10000.
 *   trace-limit   bytes of trace after which tracing stops. Default: 1G.
 *   trace-ring    keep only the last so many bytes of trace, in a ring file beside the profile.
 *   interpreter-frames  1 keeps the VM's own machine frames in native stacks.
 *   force         1 lets `vmscope attach` record what the host names as `lasting`.
 *   max-nodes     call paths per process, and with 8192 more, names. Default: 4194304.
 *   max-depth     frames per call path. Default: 200000.
 *
 * Byte counts take the suffixes K, M and G. An underscore in a name is the same as a hyphen. */
#ifndef VMSCOPE_OPTIONS_H
#define VMSCOPE_OPTIONS_H

#include "names.h"

VMS_BEGIN_API

/* A set of VMS_RECORD_ flags. */
typedef uint32_t vms_features;

enum {
    VMS_RECORD_CALLS = 1 << 0,
    VMS_RECORD_SAMPLES = 1 << 1,
    VMS_RECORD_ALLOC = 1 << 2,
    VMS_RECORD_LIVE = 1 << 3, /* Brings alloc with it. */
    VMS_RECORD_GC = 1 << 4,
    VMS_RECORD_JIT = 1 << 5,
    VMS_RECORD_TYPES = 1 << 6,
    VMS_RECORD_LOCKS = 1 << 7,
    VMS_RECORD_TRACE = 1 << 8, /* Brings calls, where the VM has them, and the exact clock. */
    /* Frames of machine code. Brings samples, and is supported by any VM that has walk_stack. */
    VMS_RECORD_NATIVE = 1 << 9,
    VMS_RECORD_ALL = (1 << 10) - 1
};

/* Writes the names of `features` as "calls, alloc" and returns `buffer`. 80 bytes hold them all. */
VMS_API const char *vms_features_text(vms_features features, char *buffer, size_t size) VMS_OR("");

/* Options are not safe to change from two threads at once. */
typedef struct vms_options vms_options;

/* Options with every default, or NULL without memory. */
VMS_API vms_options *vms_options_new(void) VMS_OR(NULL);

/* Frees `options`, which may be NULL. A recording has its own copy. */
VMS_API void vms_options_free(vms_options *options) VMS_OR_NOTHING;

/* Sets one option from the list above. On VMS_INVALID, vms_error names the mistake. */
VMS_API vms_status vms_options_set(vms_options *options, const char *name, const char *value)
    VMS_OR(VMS_OFF);

/* The entry filter decides where recording starts. It is asked only outside accepted subtrees:
 * once an entry is accepted, all that it calls is recorded. */
typedef enum vms_verdict {
    VMS_FILTER_NEVER,
    VMS_FILTER_ALWAYS,
    VMS_FILTER_ASK_YES,  /* Ask the dynamic rule at each entry. With no answer, record. */
    VMS_FILTER_ASK_NO,   /* Ask the dynamic rule at each entry. With no answer, do not. */
    VMS_FILTER_UNDECIDED /* Record this entry, and ask the static rule again at the next. */
} vms_verdict;

typedef enum vms_answer { VMS_NO_ANSWER, VMS_YES, VMS_NO } vms_answer;

/* Both rules run inside the probe, on the entering thread, and several threads may run them at
 * once. Of vmscope they may use only names, vms_thread_id and vms_thread_data. For a sampled or
 * restored frame the dynamic rule is not asked, and the static one may run on any thread. */
typedef struct vms_filter {
    size_t size;
    void *context;
    /* Its verdict is remembered for each function. NULL is VMS_FILTER_ASK_YES. */
    vms_verdict (*static_rule)(void *context, vms_fn fn);
    /* NULL is VMS_NO_ANSWER. */
    vms_answer (*dynamic_rule)(void *context, vms_thread *thread, vms_fn fn);
} vms_filter;

/* Copies `filter`. It is asked about the functions that `only` and `skip` let through. */
VMS_API void vms_options_set_filter(vms_options *options, const vms_filter *filter) VMS_OR_NOTHING;

VMS_END_API

#endif
