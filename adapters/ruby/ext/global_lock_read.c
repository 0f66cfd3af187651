#include "global_lock.h"

#if !RUBY_SINCE(3, 3)

#include "overflow.h"

#include <pthread.h>

enum { RACTOR_WORDS = 128, WAITER_LIMIT = 4096, THREAD_BYTES_WITH_NODE = 256 };

typedef struct list_node {
    const struct list_node *next, *previous;
} list_node;

/* rb_global_vm_lock_t, and the two fields that follow it in rb_ractor_t. */
typedef struct vm_lock {
    const void *owner;
    pthread_mutex_t guard;
    list_node waiters; /* Each node is inside its rb_thread_t. */
    const void *timer;
    int timer_error;
    pthread_cond_t conditions[2];
    int yielding[2];
    const vm_context *running;
    const void *main_thread;
} vm_lock;

/* The main Ractor's, or NULL if it was not found. */
static vm_lock *lock;

static vm_lock *find_lock(void) {
    const void *current = RTYPEDDATA_DATA(rb_thread_current());
    for (size_t at = 0; at < RACTOR_WORDS; at++) {
        vm_lock copy, *candidate = (vm_lock *)((const VALUE *)vm_current_ractor() + at);
        if (vms_read(&copy, candidate, sizeof copy) && copy.owner == current &&
            copy.running == vm_current_context() &&
            copy.main_thread == RTYPEDDATA_DATA(rb_thread_main()))
            return candidate;
    }
    return NULL;
}

void global_lock_start(void) {
    if (!lock)
        lock = find_lock();
    if (!lock)
        vms_note(session.recording, 0,
                 "This build of Ruby hides its global VM lock, so waits for it show as blocked.");
    else if (session_records(VMS_RECORD_LOCKS))
        vms_note(session.recording, VMS_RECORD_LOCKS,
                 "Counts of waits for the global VM lock are unavailable before Ruby 3.3. Their "
                 "time is in the states of the samples.");
}

void global_lock_stop(void) {}

void global_lock_watch(thread *state, bool watched) { (void)state, (void)watched; }

void global_lock_handed_over(thread *from, thread *to) {
    vms_trace_running(from->recorded, false);
    vms_trace_running(to ? to->recorded : NULL, true);
}

static const void *owner(void) { return __atomic_load_n(&lock->owner, __ATOMIC_RELAXED); }

bool global_lock_is_held_by(const thread *state) {
    return lock ? owner() == state->native : ruby_thread_has_gvl_p();
}

/* The queue changes while it is read. A thread that has just begun to wait is near its end. */
bool global_lock_is_awaited_by(const thread *state) {
    if (!lock)
        return false;
    list_node node = {.previous = __atomic_load_n(&lock->waiters.previous, __ATOMIC_RELAXED)};
    for (int left = WAITER_LIMIT; left > 0 && node.previous != &lock->waiters; left--) {
        const list_node *at = node.previous;
        if ((uintptr_t)at - (uintptr_t)state->native < THREAD_BYTES_WITH_NODE)
            return true;
        if (!vms_read(&node, at, sizeof node) || node.previous == at)
            break;
    }
    return false;
}

uint32_t global_lock_holder(void *unused) {
    (void)unused;
    const void *holder = lock ? owner() : NULL;
    return holder ? threads_id_of(holder) : 0;
}

bool global_lock_borrow(void) {
    if (!lock || owner() || pthread_mutex_trylock(&lock->guard) != 0)
        return false;
    /* With Ractors, Ruby's functions take a lock that only its own threads can. */
    if (!lock->owner && !session.ractors && overflow_handler_is_in_place())
        return true;
    global_lock_give_back();
    return false;
}

void global_lock_give_back(void) { pthread_mutex_unlock(&lock->guard); }

#endif
