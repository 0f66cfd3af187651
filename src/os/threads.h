#ifndef VMSCOPE_OS_THREADS_H
#define VMSCOPE_OS_THREADS_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* The kernel's id of the calling thread. */
int vms__os_thread(void);

/* Starts a thread that none of the program's signals can land on. */
bool vms__spawn(pthread_t *thread, void *(*run)(void *), void *argument);

/* pthread_join returns while the kernel still counts the thread. This waits a moment for that. */
void vms__await_thread_gone(int os_thread);

/* True if no more than `count` threads of the process are left, and its first is not among them. */
bool vms__only_threads_left(unsigned count);

/* A bell is a word that one thread sleeps on and another changes. This sleeps until `deadline_ns`,
 * or until `*bell` is no longer `seen`. It may return early. */
void vms__bell_wait(uint32_t *bell, uint32_t seen, uint64_t deadline_ns);

/* Changes the bell and wakes its sleeper. Safe in signal handlers. */
void vms__bell_ring(uint32_t *bell);

/* Sleeps for less than a second. Unlike nanosleep, it is no place for a thread to be cancelled. */
void vms__nap(long ns);

/* A lock that is held for a few nanoseconds, and is seldom contended. Zero is unlocked. */
typedef uint32_t vms__spinlock;

void vms__spin_wait(vms__spinlock *lock);

static inline void vms__spin_lock(vms__spinlock *lock) {
    if (__builtin_expect(__atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE), 0))
        vms__spin_wait(lock);
}

static inline void vms__spin_unlock(vms__spinlock *lock) {
    __atomic_store_n(lock, 0, __ATOMIC_RELEASE);
}

/* A mutex that puts off its holder's signals. A handler that calls exit() ends the recording, and
 * would wait for ever for a lock that its own thread holds. Two system calls make it too slow for
 * probes. */
typedef struct vms__masking_mutex {
    pthread_mutex_t mutex;
    sigset_t holders_mask;
} vms__masking_mutex;

#define VMS__MASKING_MUTEX                                                                         \
    { .mutex = PTHREAD_MUTEX_INITIALIZER }

void vms__masking_lock(vms__masking_mutex *lock);
bool vms__masking_try_lock(vms__masking_mutex *lock);
void vms__masking_unlock(vms__masking_mutex *lock);

/* These give up after about two seconds, and are false then. */
bool vms__spin_lock_soon(vms__spinlock *lock);
bool vms__mutex_lock_soon(pthread_mutex_t *lock);

#endif
