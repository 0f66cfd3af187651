#include "inspect/os_waits.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "inspect/descriptors.h"

static os_wait event(char *what) { return (os_wait){.kind = VMD_WAIT_EVENT, .what = what}; }

static os_wait on_descriptor(const os_threads *threads, const os_thread *thread, const char *what) {
    g_autofree char *name = descriptor_name(threads->process, (int)thread->arguments[0]);
    return event(g_strconcat(what, " ", name, NULL));
}

static os_wait on_file_lock(const os_threads *threads, const os_thread *thread) {
    os_wait wait = on_descriptor(threads, thread, "a lock on");
    wait.kind = VMD_WAIT_LOCK;
    wait.other_process = descriptor_lock_holder(threads->process, (int)thread->arguments[0]);
    return wait;
}

/* The id is the one that the process knows, which in a container is not the user's. */
static os_wait on_child(const os_thread *thread, int child) {
    if (child <= 0 || thread->own_id != thread->seen.id)
        return event(g_strdup("the end of a child process"));
    return (os_wait){.kind = VMD_WAIT_END, .other_process = child};
}

/* glibc's waiter for a mutex expects the value 2, and the mutex names its owner. One that joins a
 * thread expects that thread's id, in the word that the kernel will clear. */
static os_wait on_futex(os_threads *threads, const os_thread *thread) {
    uint64_t address = thread->seen.futex;
    int expected = (int)thread->arguments[2];
    pthread_mutex_t mutex;
    if (expected == 2 && (thread->arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT &&
        target_read(threads->process, &mutex, address, sizeof mutex) && mutex.__data.__lock == 2 &&
        mutex.__data.__nusers) {
        const os_thread *owner = os_threads_find(threads, 0, mutex.__data.__owner);
        if (owner)
            return (os_wait){VMD_WAIT_LOCK, g_strdup("pthread mutex"), address, owner, 0};
    }
    const os_thread *joined = os_threads_find(threads, 0, expected);
    uint64_t pthread = address - threads->id_offset, itself;
    if (joined && threads->id_offset > 0 &&
        target_read(threads->process, &itself, pthread, sizeof itself) && itself == pthread)
        return (os_wait){.kind = VMD_WAIT_END, .other_thread = joined};
    return event(g_strdup("a lock or condition in native code"));
}

os_wait os_wait_of(os_threads *threads, const os_thread *thread) {
    if (thread->seen.futex)
        return on_futex(threads, thread);
    switch (thread->call) {
    case NO_CALL:
        return (os_wait){0};
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_recvfrom:
    case SYS_recvmsg:
        return on_descriptor(threads, thread, "input from");
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendfile:
    case SYS_fsync:
    case SYS_fdatasync:
        return on_descriptor(threads, thread, "output to");
    case SYS_accept:
    case SYS_accept4:
        return on_descriptor(threads, thread, "a client of");
    case SYS_connect:
        return on_descriptor(threads, thread, "the connection of");
    case SYS_openat:
        return event(g_strdup("a file to open"));
    case SYS_flock:
        return on_file_lock(threads, thread);
    case SYS_fcntl:
        if (thread->arguments[1] == F_SETLKW || thread->arguments[1] == F_OFD_SETLKW)
            return on_file_lock(threads, thread);
        break;
    case SYS_wait4:
        return on_child(thread, (int)thread->arguments[0]);
    case SYS_waitid:
        return on_child(thread, thread->arguments[0] == P_PID ? (int)thread->arguments[1] : 0);
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
        return event(g_strdup("the end of a sleep"));
    case SYS_restart_syscall:
        return event(g_strdup("an event or a timeout"));
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll: {
        int descriptor;
        if (thread->arguments[1] != 1 ||
            !target_read(threads->process, &descriptor, thread->arguments[0], sizeof descriptor))
            return event(g_strdup("events (poll)"));
        g_autofree char *name = descriptor_name(threads->process, descriptor);
        return event(g_strconcat("events on ", name, NULL));
    }
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6:
        return event(g_strdup(thread->arguments[0] ? "events (select)" : "the end of a sleep"));
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        return event(g_strdup("events (epoll)"));
#ifdef SYS_pause
    case SYS_pause:
#endif
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return event(g_strdup("a signal"));
    default:
        break;
    }
    return event(g_strdup_printf("system call %ld", thread->call));
}
