/* What the global lock gives for free, for the builds of Python that have none.
 *
 * There, "needs the global lock" in this folder means that the calling thread is attached to the
 * interpreter. It owns its py_thread, and shares the rest through the tools below. With the global
 * lock they all compile to nothing. */
#ifndef VMSCOPE_PYTHON_PARALLEL_H
#define VMSCOPE_PYTHON_PARALLEL_H

#include <pthread.h>

#include "cpython.h"

/* PER_THREAD is for a variable that the running thread uses, and SCRATCH for a function's buffer,
 * which is kept off the stack where that is safe, since threads can have very small stacks. */
#if FREE_THREADED
#define PER_THREAD __thread
#define SCRATCH
#else
#define PER_THREAD
#define SCRATCH static
#endif

/* Its holder must call nothing of Python's that can wait, or that runs code. So it is never held
 * while the world is stopped, nor across os.fork. All zero is unlocked. */
typedef pthread_mutex_t brief_lock;

static inline void brief_lock_take(brief_lock *lock) {
    if (FREE_THREADED)
        pthread_mutex_lock(lock);
}

static inline void brief_lock_drop(brief_lock *lock) {
    if (FREE_THREADED)
        pthread_mutex_unlock(lock);
}

/* True for the one caller that finds `*claimed` false. */
static inline bool is_first_to_claim(bool *claimed) {
    return !__atomic_exchange_n(claimed, true, __ATOMIC_ACQ_REL);
}

#endif
