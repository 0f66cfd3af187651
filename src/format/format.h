/* The constants of the profile format, which docs/format.md describes. None may change. */
#ifndef VMSCOPE_FORMAT_FORMAT_H
#define VMSCOPE_FORMAT_FORMAT_H

#include <stdint.h>

enum {
    VMS__FORMAT_VERSION = 2,
    VMS__CHUNK_HEADER_SIZE = 32,
    VMS__CHUNK_MAX_PAYLOAD = 16 << 20,
    VMS__STREAM_EXACT_CLOCK = 1 << 16,
    VMS__STREAM_STATES = 1 << 17,
    VMS__THREAD_SERVICE = 1,
    VMS__SAMPLE_INSTANCES = 3,
    VMS__SAMPLE_MOMENT_NS = 1000000,
    VMS__LARGEST_SOURCE = 16 << 20,
    VMS__TRACE_HINT_FRAMES = 64
};

/* Ids of nodes and places above this are a second sequence, which counts up from it. */
#define VMS__SECOND_IDS (UINT64_C(1) << 32)

#define VMS__CHUNK_MARKER "\x89VMS"

/* The phases that stand among frames of machine code. */
#define VMS__UNWIND_FAILED "(unwind failed)"
#define VMS__GENERATED_CODE "(generated code)"

typedef enum vms__chunk_type {
    VMS__CHUNK_RUN = 1,
    VMS__CHUNK_STREAM,
    VMS__CHUNK_META,
    VMS__CHUNK_NOTES,
    VMS__CHUNK_FUNCTIONS,
    VMS__CHUNK_LABELS,
    VMS__CHUNK_TIERS,
    VMS__CHUNK_THREADS,
    VMS__CHUNK_INTERVAL,
    VMS__CHUNK_NODES,
    VMS__CHUNK_METRICS,
    VMS__CHUNK_DETAILS,
    VMS__CHUNK_COLLECTIONS,
    VMS__CHUNK_FREES,
    VMS__CHUNK_CENSUS,
    VMS__CHUNK_COUNTERS,
    VMS__CHUNK_HISTOGRAMS,
    VMS__CHUNK_OBSERVATIONS,
    VMS__CHUNK_SITES,
    VMS__CHUNK_LOSSES,
    VMS__CHUNK_CLOCK,
    VMS__CHUNK_TRACE,
    VMS__CHUNK_RING,
    VMS__CHUNK_END,
    VMS__CHUNK_PLACES,
    VMS__CHUNK_SAMPLES,
    VMS__CHUNK_SOURCES,
    VMS__CHUNK_INSTANCES,
    VMS__CHUNK_STALLS,
    VMS__CHUNK_HOLDERS,
    VMS__CHUNK_ADDRESSES = 32,
    VMS__CHUNK_SYMBOLS,
    VMS__CHUNK_MISSED,
    VMS__CHUNK_PACKED,
    VMS__CHUNK_TYPES /* One more than the last type. */
} vms__chunk_type;

/* The fields of a run or stream chunk up to its last id, a letter each: `r` is the run's id, `s`
 * the id of a stream or 0, `n` any other number, and `t` a text. A merge replaces the ids by these,
 * so a new field that holds one must be added here. */
#define VMS__RUN_FIELDS "r"
#define VMS__STREAM_FIELDS "rnnsnnnnnnnntttts"

typedef enum vms__detail_kind {
    VMS__DETAIL_SAMPLE = 1,
    VMS__DETAIL_ALLOC,
    VMS__DETAIL_LOCK,
    VMS__DETAIL_PHASE_ESTIMATE,
    VMS__DETAIL_AWAIT,
    VMS__DETAIL_DURATION,
    VMS__DETAIL_TASK,
    VMS__DETAIL_JIT = 16 /* Plus a vms_jit_kind. */
} vms__detail_kind;

typedef enum vms__age {
    VMS__AGE_UNKNOWN,
    VMS__AGE_YOUNG,
    VMS__AGE_SURVIVOR,
    VMS__AGE_OLD
} vms__age;

typedef enum vms__census_reason {
    VMS__CENSUS_EXIT,
    VMS__CENSUS_PEAK,
    VMS__CENSUS_TIMER,
    VMS__CENSUS_REQUEST
} vms__census_reason;

typedef enum vms__end_reason {
    VMS__END_STOP,
    VMS__END_EXIT,
    VMS__END_EXEC,
    VMS__END_SIGNAL,
    VMS__END_TAKEN_BACK /* The exec failed, so the stream goes on. */
} vms__end_reason;

enum { VMS__LIVE_MUTABLE = 1, VMS__LIVE_INHERITED = 2 };

enum { VMS__SITE_TARGET = 1, VMS__SITE_STOPPED = 2, VMS__SITE_FINAL = 4, VMS__SITE_BASELINE = 8 };

enum {
    VMS__FORM_RETURN,
    VMS__FORM_PLAIN_CALL,
    VMS__FORM_CALL,
    VMS__FORM_OTHER,
    VMS__FORM_BITS = 2
};

typedef enum vms__event_kind {
    VMS__EVENT_REENTER = 1,
    VMS__EVENT_LEAVE,
    VMS__EVENT_UNWIND,
    VMS__EVENT_RUN_START,
    VMS__EVENT_RUN_END,
    VMS__EVENT_TRACE_STOP,
    VMS__EVENT_JUMP,
    VMS__EVENT_BACKWARD_JUMP,
    VMS__EVENT_FAILURE,
    VMS__EVENT_INTERRUPT,
    VMS__EVENT_FRAME_SAVED,
    VMS__EVENT_CAPTURE,
    VMS__EVENT_RESTORE,
    VMS__EVENT_ALLOC,
    VMS__EVENT_DEATH,
    VMS__EVENT_MOVE,
    VMS__EVENT_GC_BEGIN,
    VMS__EVENT_GC_END,
    VMS__EVENT_MARK,
    VMS__EVENT_MARK_PART,
    VMS__EVENT_LOCK_WAIT,
    VMS__EVENT_JIT,
    VMS__EVENT_SAMPLE,
    VMS__EVENT_TIER
} vms__event_kind;

#endif
