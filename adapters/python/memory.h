/* Allocations and frees, seen through Python's object and memory allocators. Needs the global lock.
 *
 * An object is reported one event late. Its class is not known until it has been initialised, and
 * it may turn out to be one that Python made only to pass to a hook. Without the global lock
 * another thread could free it meanwhile, so there it is reported as soon as it has its class. */
#ifndef VMSCOPE_PYTHON_MEMORY_H
#define VMSCOPE_PYTHON_MEMORY_H

#include "skim.h"
#include "threads.h"

#if FREE_THREADED
/* Each thread has its own. One that is not attached has a spare, in which nothing ever waits. */
MODULE_WIDE __thread newest_block memory_spare_newest;

static inline newest_block *memory_own_newest(void) {
    py_thread *thread =
        threads_running_is_valid() ? threads_running.thread : threads_known(current_state());
    return VMS_LIKELY(thread) ? &thread->newest : &memory_spare_newest;
}
#define memory_newest (*memory_own_newest())
#else
MODULE_WIDE newest_block memory_newest;
#endif

/* Does nothing unless allocations are recorded. */
void memory_install(void);
void memory_uninstall(void);

/* For a pause: takes the hooks out, or keeps them for frees alone if objects may be tracked. */
void memory_rest(void);
void memory_wake(void);

/* True while the hooks are in for frees alone. */
MODULE_WIDE bool memory_ignores_births;

void memory_consider_block(void *block, size_t bytes, vms_label type);
void memory_consider_free(void *block);

/* For an object from a free list, which skim_chooses_object has chosen. */
void memory_consider_recycled(void *block, size_t bytes);

/* `type` is 0 for an object. */
static inline void memory_allocated(void *block, size_t bytes, vms_label type) {
    if (!memory_ignores_births && !skim_passes_over(block, bytes))
        memory_consider_block(block, bytes, type);
}

static inline void memory_freed(void *block) {
    if (!skim_knows_unrecorded(block))
        memory_consider_free(block);
}

/* True inside the allocators, whose own calls of malloc are for blocks that are reported here. */
bool memory_is_allocating(void);

/* Says where the running thread's next allocation happens. False if that is the profiler's. */
bool memory_locate(py_thread *thread, uint32_t *line);

static inline bool memory_is_newest(const void *object) {
    return (uintptr_t)object - memory_newest.address < memory_newest.bytes;
}

static inline bool memory_awaits_class(void) {
    return PYTHON_FROM(13) && memory_newest.thread && !memory_newest.type;
}

void memory_report_newest(const PyObject *unless);

/* Reports the waiting allocation, unless it is the object `made_for_hook`. This must come before
 * anything that changes where the recorder takes a thread to be. */
static inline void memory_settle_except(const PyObject *made_for_hook) {
    if (VMS_UNLIKELY(memory_newest.thread))
        memory_report_newest(made_for_hook);
}

static inline void memory_settle(void) { memory_settle_except(NULL); }

bool memory_newest_may_be_for_hook(void);

/* No hook's argument is this large, and a census should not have to wait for such a block. */
static inline void memory_settle_if_large(void) {
    const size_t large = 4096;
    if (VMS_UNLIKELY(memory_newest.bytes >= large) ||
        (FREE_THREADED && !memory_newest_may_be_for_hook()))
        memory_settle();
}

#endif
