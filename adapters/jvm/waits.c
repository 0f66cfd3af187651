#include "waits.h"

#include <fnmatch.h>

/* The function that shows why a thread waits is at most this many frames from the innermost. */
enum { DEEPEST_MEANS = 14 };

static const char *const chosen_waits[] = {
    "jdk.internal.misc.Unsafe.park",     "java.lang.Object.wait*",
    "java.lang.Thread.sleep*",           "java.lang.ref.Reference.waitFor*",
    "java.lang.VirtualThread.takeVirt*", NULL};

static const char *const locks[] = {"java.util.concurrent.locks.Reentrant*Lock.*[lL]ock*",
                                    "java.util.concurrent.locks.StampedLock.acquire*", NULL};

/* A thread that waits in one of these functions has no work. */
static const char *const work_loops[] = {"*ThreadPoolExecutor.getTask",
                                         "java.util.concurrent.ForkJoinPool.awaitWork",
                                         "java.util.concurrent.DelayScheduler.loop",
                                         "java.util.TimerThread.mainLoop",
                                         "java.lang.ref.ReferenceQueue.remove*",
                                         "java.lang.ProcessHandleImpl.waitForProcessExit*",
                                         "java.net.ServerSocket.accept",
                                         "sun.nio.ch.ServerSocketChannelImpl.accept",
                                         "sun.nio.ch.Poller.*Loop",
                                         "org.eclipse.jetty.*.idleJobPoll",
                                         NULL};

/* A thread that waits in one of these has no work only if it does nothing else. Inside a job, it
 * may be waiting for an answer. */
static const char *const sources_of_work[] = {
    "sun.nio.ch.SelectorImpl.select", "io.netty.channel.epoll.Native.epollWait",
    "java.util.concurrent.*Queue.take", "java.util.concurrent.*Deque.take*", NULL};

static const char *const job_runners[] = {"*.runWorker", "org.eclipse.jetty.server.*", NULL};

static bool is_listed(const char *const *patterns, vms_fn fn) {
    const char *name = vms_fn_get(fn).name;
    for (; name && *patterns; patterns++)
        if (fnmatch(*patterns, name, 0) == 0)
            return true;
    return false;
}

bool waits_by_choice(vms_fn fn) { return is_listed(chosen_waits, fn); }

static bool is_in_job(const vms_location *stack, size_t depth) {
    while (depth--)
        if (is_listed(job_runners, stack[depth].fn))
            return true;
    return false;
}

vms_state waits_state(const vms_location *stack, size_t depth, bool is_main_thread) {
    bool is_lock = false, seeks_work = false;
    for (size_t i = 0; i < depth && i < DEEPEST_MEANS; i++) {
        if (is_listed(work_loops, stack[i].fn))
            return VMS_STATE_IDLE;
        is_lock = is_lock || is_listed(locks, stack[i].fn);
        seeks_work = seeks_work || is_listed(sources_of_work, stack[i].fn);
    }
    if (seeks_work && !is_main_thread && !is_in_job(stack, depth))
        return VMS_STATE_IDLE;
    return is_lock ? VMS_STATE_LOCK : VMS_STATE_BLOCKED;
}
