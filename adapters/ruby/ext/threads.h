/* The Ruby threads of the main Ractor, each with its thread in the recorder. */
#ifndef VMSCOPE_RUBY_THREADS_H
#define VMSCOPE_RUBY_THREADS_H

#include "session.h"
#include "vm_fiber.h"

/* What place.c remembers of a frame, from the last event that it located. */
typedef struct placed_frame {
    uint32_t stamp;
    uint32_t locations_outside;
} placed_frame;

/* The request that a fiber is serving. See regions.h. */
typedef struct request {
    const char *method; /* NULL if there is none. */
    uint64_t start_ns;
    vms_fn region;
    bool is_routed; /* The region has begun. */
} request;

typedef struct thread {
    VALUE value;          /* Pinned until the thread has ended. */
    vms_thread *recorded; /* NULL once it has left its block. */
    uint32_t id;          /* That of `recorded`. */
    const void *native;   /* Its rb_thread_t. */
    vm_context *const *context;
    struct thread *next, **link;

    /* See fibers.h. */
    struct turn *turns; /* The running fiber last, after its resumers. Never the thread's own. */
    size_t turn_count, turn_capacity;
    const vm_context *volatile outermost_fiber; /* The fiber that a scheduler runs, whose resumer is
                                                   not its caller; or NULL. */
    bool has_tasks;
    request request; /* That of the thread's own fiber. */

    uintptr_t jumping; /* The token of a call with ROLE_JUMPS that has not landed yet. */

    placed_frame *placed; /* Outermost first. */
    size_t placed_count, placed_capacity;

    volatile bool in_hook; /* It is recording an event. Read by its own signal handler. */

    /* When it asked for the global lock. Ruby's scheduler orders the accesses. */
    uint64_t ready_ns;
    unsigned turns_when_ready;
    bool contended;
} thread;

extern thread *threads_all;

/* The fiber that a thread is running now. Needs no lock. */
static inline vm_context *thread_context(const thread *state) {
    return __atomic_load_n(state->context, __ATOMIC_RELAXED);
}

/* The fiber whose frames lie under those of `context`, or NULL. Safe in signal handlers. */
static inline vm_context *thread_calling_fiber(const thread *state, const vm_context *context) {
    return context == state->outermost_fiber ? NULL : vm_fiber_resumer(context);
}

/* Other Ractors read `value` too, and never find their own thread in it. */
extern struct threads_recent {
    VALUE value;
    thread *state;
} threads_recent;

thread *threads_find_current(void);

/* NULL in other Ractors, and without memory. Works in every hook. */
static inline thread *threads_current(void) {
    if (VMS_LIKELY(rb_thread_current() == __atomic_load_n(&threads_recent.value, __ATOMIC_RELAXED)))
        return threads_recent.state;
    return threads_find_current();
}

/* The recorder's thread for the running one, or NULL. */
static inline vms_thread *threads_recorded(void) {
    thread *current = session.features ? threads_current() : NULL;
    return current ? current->recorded : NULL;
}

/* How the other parts of the adapter hear of each thread's life. */
typedef struct thread_listener {
    void (*after_begin)(thread *state);
    void (*before_end)(thread *state); /* The recorder's thread can still take events. */
    void (*after_end)(thread *state);
    void (*before_free)(const thread *state);
} thread_listener;

/* The listener must last as long as the process. */
void threads_init(const thread_listener *listener);

void threads_start(void);
void threads_stop(void);

/* Notes that the running thread is starting `child`, or one not yet known if that is nil. */
void threads_note_parent(VALUE child);

/* Ends `state` if its thread has died. Ruby 3.1 announces only threads that end normally. */
void threads_end_if_dead(thread *state);
void threads_end_the_dead(void);

/* `name` is a String or nil. */
void threads_renamed(VALUE value, VALUE name);

/* The recorder's id for an rb_thread_t, or 0. Needs no lock. */
uint32_t threads_id_of(const void *native);

void threads_after_fork(void);

/* For the collector's marking. */
void threads_mark(void);

#endif
