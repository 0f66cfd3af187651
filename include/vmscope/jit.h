/* What an optimiser does: compiling, on-stack replacement, deoptimisation and traps. Everything
 * that takes a thread is owner only. A compiler thread is a vms_thread like any other. */
#ifndef VMSCOPE_JIT_H
#define VMSCOPE_JIT_H

#include "calls.h"

VMS_BEGIN_API

/* Put these around time spent compiling. An end with no beginning does nothing. */
static inline void vms_compile_begin(vms_thread *thread) { vms_span_begin(thread, VMS_FN_COMPILE); }
static inline void vms_compile_end(vms_thread *thread) { vms_span_end(thread, VMS_FN_COMPILE); }

typedef enum vms_jit_kind {
    VMS_JIT_OSR,         /* The running frame moves to `tier`: an entry to it, and not a call. */
    VMS_JIT_DEOPT_ONE,   /* The running frame leaves optimised code for `tier`; a side exit. */
    VMS_JIT_DEOPT_ALL,   /* Every frame of the thread does; an invalidation or a flush. */
    VMS_JIT_ABORT,       /* The compiler gave up. */
    VMS_JIT_TRAP,        /* A slow path, such as emulated arithmetic. */
    VMS_JIT_COMPILED,    /* The compiler produced code. */
    VMS_JIT_BLACKLISTED, /* The compiler will not try here again. */
    VMS_JIT_SPECIALISED, /* An instruction, named by `reason`, has a specialised form. */
    VMS_JIT_GENERIC      /* An instruction that could be specialised is not. */
} vms_jit_kind;

typedef struct vms_jit_event {
    size_t size;
    vms_jit_kind kind;
    vms_tier tier;    /* Where frames go. For a compilation or an abort, its target or 0. */
    vms_fn fn;        /* The function concerned. 0 is the running one. */
    uint32_t line;    /* In `fn`, or 0. */
    vms_label reason; /* In words for the VM's users, or 0. */
    vms_fn cause_fn;  /* Where the trouble lies, if not at `line`; or 0. */
    uint32_t cause_line;
    uint64_t count;   /* How many such events this stands for. 0 means 1. */
    uint64_t time_ns; /* What they cost together, such as time spent compiling; or 0. */
} vms_jit_event;

/* Records an event under the current call path. With `fn` 0, the first three kinds also change the
 * tier of running frames. */
VMS_API void vms_jit(vms_thread *thread, const vms_jit_event *event) VMS_OR_NOTHING;

/* Records an event that the VM learns of afterwards, or on another thread than it happened on, such
 * as a finished compilation with its `tier` and `time_ns`. It has no call path: it belongs to `fn`
 * alone, under a thread named "(optimiser)" that gains no time. No frame changes tier. Any thread
 * may call this, on_flush included, but not on_tick or name_stack. It takes a lock. */
VMS_API void vms_jit_report(vms_recording *recording, const vms_jit_event *event) VMS_OR_NOTHING;

#define VMS_JIT_BIT(kind) (1U << (kind))

/* Says which kinds of event the VM would report if they happened, as a set of VMS_JIT_BIT. The
 * others are shown as not available, and not as zero. The last call holds for the whole profile.
 * A VM that never calls this is taken to see every kind. */
VMS_API void vms_jit_declare(vms_recording *recording, uint32_t kinds) VMS_OR_NOTHING;

/* The counters of the ready-made `deopt` group. One that is never added to stays unavailable. */
typedef enum vms_deopt_counter {
    VMS_DEOPT_COUNT,
    VMS_DEOPT_FRAMES,    /* Virtual frames rebuilt. */
    VMS_DEOPT_VALUES,    /* Stack values restored. */
    VMS_DEOPT_CONSTANTS, /* Constants restored. */
    VMS_DEOPT_OBJECTS,   /* Virtual objects reallocated. */
    VMS_DEOPT_TIME_NS
} vms_deopt_counter;

/* Adds to a counter of the `deopt` group. Any thread may call it, also with no recording. The first
 * call for a counter makes it, as vms_counter_intern does. */
VMS_API void vms_deopt_add(vms_deopt_counter counter, uint64_t amount) VMS_OR_NOTHING;

VMS_END_API

#endif
