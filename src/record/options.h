#ifndef VMSCOPE_RECORD_OPTIONS_H
#define VMSCOPE_RECORD_OPTIONS_H

#include <vmscope/recording.h>

/* The fields that hold text. A list of patterns or labels has one on each line. */
enum {
    VMS__OUTPUT,
    VMS__ONLY,
    VMS__SKIP,
    VMS__FILTER_LOG,
    VMS__THREAD_PATTERN,
    VMS__LABELS,
    VMS__TEXT_OPTIONS
};

/* In samples a second. It is a macro so that an error's text can hold it too. */
#define VMS__HIGHEST_RATE 10000

struct vms_options {
    char *texts[VMS__TEXT_OPTIONS];
    uint64_t features; /* 0 leaves the choice to the VM. */
    uint64_t append;
    uint64_t exact_clock;
    uint64_t rate;           /* 0 is the default. */
    uint64_t flush_ns;       /* 0 is the default, which lets an idle process put its updates off. */
    uint64_t rotate_ns;      /* 0 for one stream. */
    uint64_t rotate_from_ns; /* The moment that all processes of the run count stretches from. */
    uint64_t paused;
    uint64_t signal;
    uint64_t alloc_rate; /* VMS_UNKNOWN leaves the choice to the VM. */
    uint64_t census_ns;
    uint64_t holders;
    uint64_t type_limit;
    uint64_t trace_limit;
    uint64_t trace_ring;
    uint64_t interpreter_frames;
    uint64_t force;
    uint64_t max_nodes;
    uint64_t max_depth;
    vms_filter filter;
};

uint64_t vms__flush_ns(const vms_options *options);

/* NULL without memory. */
vms_options *vms__options_copy(const vms_options *options);

/* Sets the options that `vmscope run` put in the environment. */
vms_status vms__options_from_environment(vms_options *options);

/* What `options` come to on this VM. `*missing` gets what they ask for and it cannot give. */
vms_features vms__options_features(const vms_options *options, const vms_host *host,
                                   vms_features *missing);

#endif
