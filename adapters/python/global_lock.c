#include "global_lock.h"

#define Py_BUILD_CORE 1
#include <internal/pycore_gil.h>
#undef Py_BUILD_CORE

#include <pthread.h>
#include <semaphore.h>

#include "session.h"
#include "symbols.h"
#include "threads.h"

typedef struct _gil_runtime_state gil_state;

/* Only its address is used, since its layout changes between patch releases. */
extern struct pyruntimestate _PyRuntime;

enum { WAITER_BITS = 13, MOST_STEPS = 32 };

/* Added to the pthread_t, which is aligned, of a thread that waits for the world to resume. */
enum { STOPPED = 1 };

/* Each waiting thread puts itself in a free slot near its hash (relaxed). A field of its py_thread
 * would not do, since the lock's holder may stop the recording and free that meanwhile. */
static unsigned long waiters[1 << WAITER_BITS];

/* The main interpreter's lock is somewhere in the runtime's state, and the first wait shows where.
 */
static address_range runtime_state;
static const gil_state *main_lock;

static unsigned long *slot_for(unsigned long os_thread, size_t step) {
    size_t hash = os_thread * UINT64_C(0x9e3779b97f4a7c15) >> (64 - WAITER_BITS);
    return &waiters[(hash + step) % Py_ARRAY_LENGTH(waiters)];
}

bool global_lock_is_awaited_by(unsigned long os_thread) {
    for (size_t step = 0; os_thread && step < MOST_STEPS; step++)
        if (__atomic_load_n(slot_for(os_thread, step), __ATOMIC_RELAXED) == os_thread)
            return true;
    return false;
}

bool global_lock_has_stopped(unsigned long os_thread) {
    return FREE_THREADED && global_lock_is_awaited_by(os_thread + STOPPED);
}

static unsigned long *enlist(unsigned long waiter) {
    for (size_t step = 0; step < MOST_STEPS; step++) {
        unsigned long *slot = slot_for(waiter, step), none = 0;
        if (__atomic_compare_exchange_n(slot, &none, waiter, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            return slot;
    }
    return NULL;
}

static unsigned long *begin_wait(const pthread_cond_t *condition, size_t offset) {
    uintptr_t lock = (uintptr_t)condition - offset;
    if (!range_holds(runtime_state, lock, sizeof(gil_state)))
        return NULL;
    __atomic_store_n(&main_lock, (const gil_state *)lock, __ATOMIC_RELAXED);
    return enlist(pthread_self());
}

static int end_wait(unsigned long *slot, int result) {
    if (slot)
        __atomic_store_n(slot, 0, __ATOMIC_RELAXED);
    return result;
}

static int wait_for_turn(pthread_cond_t *condition, pthread_mutex_t *mutex,
                         const struct timespec *deadline) {
    unsigned long *slot = begin_wait(condition, offsetof(gil_state, cond));
    return end_wait(slot, pthread_cond_timedwait(condition, mutex, deadline));
}

/* A thread that is made to give up the lock waits here until another has taken it. */
static int wait_for_successor(pthread_cond_t *condition, pthread_mutex_t *mutex) {
    unsigned long *slot = begin_wait(condition, offsetof(gil_state, switch_cond));
    return end_wait(slot, pthread_cond_wait(condition, mutex));
}

#if FREE_THREADED
/* A thread parks on a semaphore in a nearby frame of its stack, and the word before that is the
 * address that it waits for. A stopped one waits for the `state` of its own thread state. */
static int wait_while_parked(sem_t *semaphore) {
    const uintptr_t nearby = 1024;
    uintptr_t awaited = 0, own = (uintptr_t)PyGILState_GetThisThreadState();
    if ((uintptr_t)semaphore - (uintptr_t)__builtin_frame_address(0) < nearby)
        memcpy(&awaited, (const char *)semaphore - sizeof awaited, sizeof awaited);
    bool is_stopped = awaited == own + offsetof(PyThreadState, state);
    unsigned long *slot = is_stopped ? enlist(pthread_self() + STOPPED) : NULL;
    return end_wait(slot, sem_wait(semaphore));
}
#endif

uint32_t global_lock_holder(void *context) {
    (void)context;
    const gil_state *lock = __atomic_load_n(&main_lock, __ATOMIC_RELAXED);
    if (!lock || __atomic_load_n((const int *)&lock->locked, __ATOMIC_RELAXED) != 1)
        return 0;
    return threads_id_of(
        __atomic_load_n((PyThreadState *const *)&lock->last_holder, __ATOMIC_RELAXED));
}

static void forget_waiters(void) {
    if (main_lock || FREE_THREADED)
        memset(waiters, 0, sizeof waiters);
}

void global_lock_install(void) {
    static bool is_tried, is_seen;
    if (!is_tried) {
        is_tried = true;
        runtime_state = symbols_range_of(&_PyRuntime);
        is_seen = runtime_state.end && !pthread_atfork(NULL, NULL, forget_waiters) &&
                  symbols_redirect("pthread_cond_timedwait", (void *)wait_for_turn) &&
                  symbols_redirect("pthread_cond_wait", (void *)wait_for_successor);
#if FREE_THREADED
        symbols_redirect("sem_wait", (void *)wait_while_parked);
#endif
    }
    if (!is_seen)
        vms_note(session.recording, 0,
                 "Waits for the global lock cannot be seen in this build of Python. They count as "
                 "blocked.");
}
