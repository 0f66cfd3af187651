/* The adapter's state for each thread of the VM. A thread context never changes its OS thread. */
#ifndef VMSCOPE_MOAR_THREADS_H
#define VMSCOPE_MOAR_THREADS_H

#include "session.h"

enum { MOST_NESTED_NATIVES = 16, KNOWN_PLACES = 1024, FRAMES_OF_KNOWN_PLACE = 4 };

/* A frame moves when it is promoted or collected, but its registers stay put, also in a
 * continuation. So their address tells running frames apart. */
typedef const MVMRegister *frame_identity;

typedef struct native_call {
    vms_fn fn;
    frame_identity caller;
} native_call;

/* A call that has been entered and not left. */
typedef struct open_call {
    frame_identity frame; /* For an inlined or native call, that of the frame that holds it. */
    vms_fn fn;            /* 0 for code that no profile shows. */
    /* Used when calls are not recorded. Once an event has told the recorder of the frames under
     * this call, this is 1 more than their number, and until then 0. They cannot change while the
     * call is open. */
    uint32_t told;
    uint8_t tier;
    bool is_guest;    /* It has no frame of its own. */
    bool is_reported; /* The recorder has a frame or a phase for it. */
} open_call;

/* What a frame that an event has seen at `address` stands for. It fills one cache line. */
typedef struct known_place {
    uintptr_t address;
    const MVMStaticFrame *routine;
    vms_location frames[FRAMES_OF_KNOWN_PLACE]; /* Innermost first. The rest are zero. */
} known_place;

/* Only the thread itself writes these fields. A walk, on any thread, also reads those up to
 * `natives`. */
typedef struct moar_thread {
    MVMThreadContext *_Atomic tc; /* NULL for a thread that runs no bytecode, or no more. */
    bool is_specialiser;
    atomic_bool is_collecting;
    _Atomic uint32_t native_count; /* Calls past the last of `natives` are counted and not kept. */
    native_call natives[MOST_NESTED_NATIVES];

    vms_thread *recorded;
    bool is_starting; /* It is the main thread, and the program has not begun. */
    bool is_compiling;
    open_call *calls;
    size_t call_count, call_capacity;
    vms_location *stack; /* Room for the stack of an event. */
    size_t stack_capacity;
    known_place *places;   /* KNOWN_PLACES of them, or NULL. Never used in a signal handler. */
    uint64_t places_epoch; /* What codes_freed was when they were last emptied. */
    vms_map type_labels;
    const MVMObject *last_object;
    uint64_t last_object_collection;
} moar_thread;

/* NULL on a thread that is not recorded. */
extern _Thread_local moar_thread *this_thread __attribute__((tls_model("initial-exec")));

void threads_begin_main(MVMThreadContext *tc);

/* Ends the phase of starting, on the main thread. */
void threads_start_program(void);

/* The calling thread's state, which begins here if it has none: the specialiser's thread is older
 * than the recording. It ends with the OS thread. NULL without memory. */
moar_thread *threads_adopt(MVMThreadContext *tc);

/* Whether any thread but the main one is running bytecode, or could wake and do so. */
bool threads_have_company(void);

/* The index of the lowest call in the run of those below `end` that belong to `frame`. */
static inline size_t thread_first_call_in(const moar_thread *thread, size_t end,
                                          frame_identity frame) {
    while (end && thread->calls[end - 1].frame == frame)
        end--;
    return end;
}

#endif
