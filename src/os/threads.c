#include "os/threads.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/errno_guard.h"

int vms__os_thread(void) { return (int)syscall(SYS_gettid); }

bool vms__spawn(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    bool started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return started;
}

void vms__await_thread_gone(int os_thread) {
    for (int tries = 0; tries < 2000 && syscall(SYS_tgkill, getpid(), os_thread, 0) == 0; tries++)
        nanosleep(&(struct timespec){0, 20000}, NULL);
}

/* A first thread that has ended loses its link to the executable, and stays listed. A folder has
 * two links and one for each entry. Neither question needs a descriptor. */
bool vms__only_threads_left(unsigned count) {
    char target;
    struct stat threads;
    return readlink("/proc/self/exe", &target, 1) < 0 && errno == ENOENT &&
           stat("/proc/self/task", &threads) == 0 && threads.st_nlink == 2 + 1 + count;
}

void vms__bell_wait(uint32_t *bell, uint32_t seen, uint64_t deadline_ns) {
    struct timespec deadline = {(time_t)(deadline_ns / VMS__SECOND),
                                (long)(deadline_ns % VMS__SECOND)};
    syscall(SYS_futex, bell, FUTEX_WAIT_BITSET_PRIVATE, seen, &deadline, NULL,
            FUTEX_BITSET_MATCH_ANY);
}

void vms__bell_ring(uint32_t *bell) {
    VMS__KEEP_ERRNO;
    __atomic_fetch_add(bell, 1, __ATOMIC_RELEASE);
    syscall(SYS_futex, bell, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

void vms__nap(long ns) { syscall(SYS_nanosleep, &(struct timespec){0, ns}, NULL); }

/* Sleeping, where yielding would not, lets a holder of lower priority run. */
void vms__spin_wait(vms__spinlock *lock) {
    VMS__KEEP_ERRNO;
    for (unsigned tries = 0;
         __atomic_load_n(lock, __ATOMIC_RELAXED) || __atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE);
         tries++) {
        if (tries > 1000)
            vms__nap(50000);
        else if (tries > 990)
            sched_yield();
    }
}

static sigset_t put_off_signals(void) {
    /* The kernel ends a process that raises one of these while it is blocked. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t put_off, previous;
    sigfillset(&put_off);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&put_off, faults[i]);
    pthread_sigmask(SIG_BLOCK, &put_off, &previous);
    return previous;
}

void vms__masking_lock(vms__masking_mutex *lock) {
    sigset_t previous = put_off_signals();
    pthread_mutex_lock(&lock->mutex);
    lock->holders_mask = previous;
}

bool vms__masking_try_lock(vms__masking_mutex *lock) {
    sigset_t previous = put_off_signals();
    bool is_taken = pthread_mutex_trylock(&lock->mutex) == 0;
    if (is_taken)
        lock->holders_mask = previous;
    else
        pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return is_taken;
}

void vms__masking_unlock(vms__masking_mutex *lock) {
    sigset_t previous = lock->holders_mask;
    pthread_mutex_unlock(&lock->mutex);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

/* Tries are counted, and not time, so that a process that was suspended does not give up. */
static bool wait_for_next_try(unsigned *tries) {
    nanosleep(&(struct timespec){0, VMS__MILLISECOND}, NULL);
    return ++*tries < 2000;
}

bool vms__spin_lock_soon(vms__spinlock *lock) {
    for (unsigned tries = 0; __atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE);)
        if (!wait_for_next_try(&tries))
            return false;
    return true;
}

bool vms__mutex_lock_soon(pthread_mutex_t *lock) {
    for (unsigned tries = 0; pthread_mutex_trylock(lock) != 0;)
        if (!wait_for_next_try(&tries))
            return false;
    return true;
}
