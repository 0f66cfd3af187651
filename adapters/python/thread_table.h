/* The adapter's record of each thread, and the table that finds it by the interpreter's thread
 * state. Needs the global lock, unless a comment says otherwise. */
#ifndef VMSCOPE_PYTHON_THREAD_TABLE_H
#define VMSCOPE_PYTHON_THREAD_TABLE_H

#include "codes.h"

typedef struct {
    const py_frame *frame;
    const uint8_t *instruction;
    const PyCodeObject *code;
    const _PyStackChunk *chunk;
    size_t shown;        /* How many of the frames up to this one the recorder was given. */
    size_t before_chunk; /* How many frames lie in earlier chunks of the data stack. */
} located_frame;

enum { LOCATED_HINTS = 256 };

/* The stack of the thread's last event, with its shims, outermost frame first, when calls are not
 * recorded. */
typedef struct {
    located_frame *frames;
    size_t depth, capacity;
    uint64_t frees, deaths;        /* Of chunks and of code objects, at that time. */
    uint32_t hints[LOCATED_HINTS]; /* By a frame's address: the index that it may have here. */
} located_stack;

/* Room for a walk. */
typedef struct {
    py_frame **frames;
    vms_location *locations;
    size_t frame_capacity, location_capacity;
} frame_list;

/* The block that was allocated last. See newest.h. */
typedef struct {
    struct py_thread *thread; /* NULL when nothing is waiting to be reported. */
    uintptr_t address;
    size_t bytes;
    uint32_t line;
    vms_label type;
    uint32_t flags;
    bool initialised; /* Python has announced an object in it. */
} newest_block;

typedef struct py_task py_task;

typedef struct py_thread {
    vms_thread *target; /* Where the hooks report: `own`, except during calibration. */
    code_role role;     /* The code that they report. */
    bool muted;         /* What it allocates now is the profiler's. */
    bool calibrating;   /* vms_calibrate is on its stack, so the thread cannot be ended yet, */
    bool end_requested; /* and is ended when that returns. */
    bool from_python;   /* Python started the OS thread, which ends with the state. */
    bool bound;         /* Its OS thread is known. */
    bool locating;      /* Written by the owner, read by the sampler (relaxed). */
    bool collecting;    /* It runs `collection`. */
    vms_thread *own;
    vms_recording *recording;
    PyThreadState *state; /* Read by the sampler (relaxed). NULL between a C thread's visits. */
    /* The frame that is waiting for another thread's lock. Read by the sampler (relaxed). */
    const py_frame *contending;
    address_range machine_stack; /* Empty if it is not known. */
    located_stack located;
    frame_list walked, chain; /* For its own stack, and for that of a task whose turn is ending. */
    vms_gc collection;
#if FREE_THREADED
    newest_block newest;
#endif
    py_task *task;            /* Whose turn it is, or NULL. */
    uint64_t request;         /* The number of the request that it works on outside tasks, or 0. */
    const PyObject *greenlet; /* The last one that ran as the thread itself. It may be gone. */
} py_thread;

/* The thread that last asked for itself. With one global lock, it is nearly always the next.
 * Without it each OS thread has its own, which no other can clear. So all lapse whenever a state
 * ends. */
typedef struct {
    PyThreadState *state;
    py_thread *thread;
    uint64_t epoch;
} running_thread;

MODULE_WIDE PER_THREAD running_thread threads_running;
MODULE_WIDE uint64_t threads_epoch; /* Any thread adds to it (relaxed). */

static inline bool threads_running_is_valid(void) {
    return !FREE_THREADED ||
           threads_running.epoch == __atomic_load_n(&threads_epoch, __ATOMIC_RELAXED);
}

static inline bool threads_is_running(const PyThreadState *state) {
    return VMS_LIKELY(state == threads_running.state && threads_running_is_valid());
}

/* Any thread by its state, or NULL. */
py_thread *threads_find(const PyThreadState *state);

/* The vms_thread_id for what may be a thread state, or 0. Needs no global lock, and never waits. */
uint32_t threads_id_of(const PyThreadState *state);

/* False without memory. */
bool thread_table_add(const PyThreadState *state, py_thread *thread);

/* Gives the thread that was listed, or NULL. `state` is not read, so it may be gone. */
py_thread *thread_table_remove(const PyThreadState *state, uint64_t state_id);

/* The thread whose state was made first, or NULL. */
py_thread *thread_table_oldest(void);

/* Empties the table, and gives each thread to `end`. */
void thread_table_clear(void (*end)(py_thread *thread));

#endif
