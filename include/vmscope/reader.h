/* Reads the event trace of a profile, as a stream.
 *
 * Memory does not grow with the number of events. A reader holds the names, an index entry for each
 * chunk of trace, and one chunk and one stack for each thread that is running. Nothing in the file
 * is trusted. One thread at a time may use a reader, and VMS_DISABLE does not affect this header.
 */
#ifndef VMSCOPE_READER_H
#define VMSCOPE_READER_H

#include "names.h"

VMS_BEGIN_DECLS

typedef struct vms_reader vms_reader;

/* Opens a profile, and the ring files that it names. It may still be growing: the reader sees what
 * is there now. A profile without a trace has no events. `*reader` is NULL unless the result is
 * VMS_OK. */
VMS_EXPORT vms_status vms_reader_open(const char *path, vms_reader **reader);

/* Frees the reader, and all the texts and structs that it has given out. */
VMS_EXPORT void vms_reader_close(vms_reader *reader);

/* Each comment names the fields of vms_event that the kind sets. Every frame that is pushed is
 * popped: the reader adds a leave for a frame that is open where its thread's trace breaks off. */
typedef enum vms_event_kind {
    VMS_EVENT_CALL,    /* Pushes a frame. count: the arguments, or VMS_UNKNOWN. */
    VMS_EVENT_REENTER, /* Pushes a frame that was running before, and is not a call. */
    VMS_EVENT_RETURN,  /* Pops a frame. */
    VMS_EVENT_LEAVE,   /* Pops a frame that is suspended, or replaced by a tail call. */
    VMS_EVENT_UNWIND,  /* Pops a frame that did not return. */
    VMS_EVENT_TIER,    /* The innermost frame changes to `tier`. */
    VMS_EVENT_RUN_START,
    VMS_EVENT_RUN_END,
    VMS_EVENT_STOP, /* Tracing stopped or paused. It may start again. */
    /* Events are missing here: a ring overwrote them, or the file is damaged. The frames that are
     * known reenter next, and VMS_FN_TRUNCATED stands for any callers that are not. */
    VMS_EVENT_GAP,
    VMS_EVENT_JUMP,          /* id: the target. */
    VMS_EVENT_BACKWARD_JUMP, /* id: the target. */
    VMS_EVENT_FAILURE,       /* label */
    VMS_EVENT_INTERRUPT,     /* label */
    VMS_EVENT_FRAME_SAVED,   /* id: the object. */
    VMS_EVENT_CAPTURE,       /* id: the continuation. */
    VMS_EVENT_RESTORE,       /* id: the continuation. */
    VMS_EVENT_ALLOC, /* id: the object. amount: bytes. label: its type. line. VMS_OBJECT_ flags. */
    VMS_EVENT_DEATH, /* id: the object. amount: bytes. label: its type. */
    VMS_EVENT_MOVE,  /* id: the object. new_id: its id from now on. */
    VMS_EVENT_GC_BEGIN,  /* id: the collection's number. VMS_GC_ flags. */
    VMS_EVENT_GC_END,    /* The same. */
    VMS_EVENT_MARK,      /* text */
    VMS_EVENT_LOCK_WAIT, /* label: the lock. amount: the nanoseconds of a wait that ends now. */
    VMS_EVENT_JIT,       /* id: a vms_jit_kind. fn, tier, line, count. label: the reason. */
    VMS_EVENT_SAMPLE,    /* fn, tier, line */
    VMS_EVENT_KINDS /* Grows. A later library can give kinds at or above the value compiled in. */
} vms_event_kind;

/* Fields that the kind does not set are 0. Later versions may add fields and kinds. */
typedef struct vms_event {
    uint64_t time_ns; /* Since the first process of its run started. */
    vms_event_kind kind;
    uint32_t process; /* From 0. Threads, functions, labels and tiers have their ids within it. */
    uint32_t thread;
    uint32_t depth; /* Frames on the stack, with the one that is pushed or popped. */
    vms_fn fn;      /* The frame that is pushed or popped, or else the innermost one, or 0. */
    vms_tier tier;  /* Of that frame. */
    vms_label label;
    uint32_t line;
    uint32_t flags;
    uint64_t id;
    uint64_t new_id;
    uint64_t count;
    uint64_t amount;
    const char *text; /* Lasts until the callback returns. */
} vms_event;

/* Calls `each` for every event, in time order across all threads and processes, until it returns
 * false. Each call of this function starts from the beginning. */
VMS_EXPORT vms_status vms_reader_events(vms_reader *reader,
                                        bool (*each)(void *context, const vms_event *event),
                                        void *context);

/* A kind in lower case, such as "backward-jump"; NULL from VMS_EVENT_KINDS on. */
VMS_EXPORT const char *vms_event_kind_name(vms_event_kind kind);

/* Writes the fields that are particular to the event's kind, in words, and returns `buffer`.
 * VMS_EVENT_DETAIL_SIZE bytes hold any text that the recorder writes. */
enum { VMS_EVENT_DETAIL_SIZE = 4352 };
VMS_EXPORT const char *vms_event_detail(const vms_reader *reader, const vms_event *event,
                                        char *buffer, size_t size);

typedef struct vms_clock_pair {
    uint64_t ticks;
    uint64_t time_ns;    /* Since the process's start_ns. */
    uint64_t reading_ps; /* The cost of reading the clock, in picoseconds. */
} vms_clock_pair;

typedef struct vms_process_info {
    uint64_t stream; /* Its id in the file. */
    uint64_t pid;
    uint64_t start_ns;    /* On the scale of vms_event.time_ns. */
    uint64_t realtime_ns; /* The same moment, since the Unix epoch. */
    const char *runtime;
    bool ended_cleanly;
    bool traced;              /* It recorded `trace`. */
    const char *missing_ring; /* The name of a ring file that could not be read, or NULL. */
    /* The calibration that event times were interpolated from, in order. */
    const vms_clock_pair *clock;
    size_t clock_pairs;
} vms_process_info;

/* NULL past the last process. All results below last until vms_reader_close. */
VMS_EXPORT const vms_process_info *vms_reader_process(const vms_reader *reader, uint32_t process);

/* Bytes of the profile that were not part of a sound chunk. */
VMS_EXPORT uint64_t vms_reader_damaged_bytes(const vms_reader *reader);

/* A name that the profile does not hold is NULL. */
VMS_EXPORT vms_fn_info vms_reader_fn(const vms_reader *reader, uint32_t process, vms_fn fn);
VMS_EXPORT const char *vms_reader_label(const vms_reader *reader, uint32_t process,
                                        vms_label label);
VMS_EXPORT const char *vms_reader_tier(const vms_reader *reader, uint32_t process, vms_tier tier);
VMS_EXPORT const char *vms_reader_thread(const vms_reader *reader, uint32_t process,
                                         uint32_t thread);

/* A function, or the class of an object. The other id is 0. */
typedef struct vms_reference {
    uint32_t process;
    vms_fn fn;
    vms_label type;
    bool named;
} vms_reference;

/* Reads the whole trace, and calls `each` once for every function and class that it refers to.
 * `each` may give names. */
VMS_EXPORT vms_status vms_reader_references(
    vms_reader *reader, void (*each)(void *context, const vms_reference *reference), void *context);

/* Give or replace a name, for a VM that traces with ids from vms_fn_reserve and vms_label_reserve.
 * The reader uses the name at once. VMS_INVALID if the process is unknown or is still recording:
 * it has vms_fn_describe then. */
VMS_EXPORT vms_status vms_reader_name_fn(vms_reader *reader, uint32_t process, vms_fn fn,
                                         const char *name, const char *file, uint32_t line);
VMS_EXPORT vms_status vms_reader_name_label(vms_reader *reader, uint32_t process, vms_label label,
                                            const char *text);

/* Appends the names given so far to the profile, where every view and export finds them. */
VMS_EXPORT vms_status vms_reader_save_names(vms_reader *reader);

VMS_END_DECLS

#endif
