/* The block that was allocated last, which waits here before it is reported. Needs the global lock.
 *
 * An object is reported one event late. Its class is not known until it has been initialised, and
 * it may turn out to be one that Python made only to pass to a hook. Without the global lock
 * another thread could free it meanwhile, so there it is reported as soon as it has its class. */
#ifndef VMSCOPE_PYTHON_NEWEST_H
#define VMSCOPE_PYTHON_NEWEST_H

#include "threads.h"

#if FREE_THREADED
/* Each thread has its own. One that is not attached has a spare, in which nothing ever waits. */
MODULE_WIDE __thread newest_block newest_spare;

static inline newest_block *newest_of_caller(void) {
    py_thread *thread =
        threads_running_is_valid() ? threads_running.thread : threads_known(current_state());
    return VMS_LIKELY(thread) ? &thread->newest : &newest_spare;
}
#define newest_allocation (*newest_of_caller())
#else
MODULE_WIDE newest_block newest_allocation;
#endif

/* A block that the recorder is known not to hold, or 0. Parallel threads cannot know that. */
MODULE_WIDE PER_THREAD uintptr_t untracked_block;

/* `on_missing_class` is called when Python has not announced an object that it should have. */
void newest_start(void (*on_missing_class)(void));

static inline bool newest_holds(const void *object) {
    return (uintptr_t)object - newest_allocation.address < newest_allocation.bytes;
}

static inline bool newest_awaits_class(void) {
    return PYTHON_FROM(13) && newest_allocation.thread && !newest_allocation.type;
}

void newest_report_slowly(const PyObject *unless);

/* Reports the waiting allocation, unless it is the object `made_for_hook`. This must come before
 * anything that changes where the recorder takes a thread to be. */
static inline void newest_report_except(const PyObject *made_for_hook) {
    if (VMS_UNLIKELY(newest_allocation.thread))
        newest_report_slowly(made_for_hook);
}

static inline void newest_report(void) { newest_report_except(NULL); }

bool newest_may_be_for_hook(void);

/* No hook's argument is this large, and a census should not have to wait for such a block. */
static inline void newest_report_if_large(void) {
    const size_t large = 4096;
    if (VMS_UNLIKELY(newest_allocation.bytes >= large) ||
        (FREE_THREADED && !newest_may_be_for_hook()))
        newest_report();
}

#endif
