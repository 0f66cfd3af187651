#include "record/session/exit.h"

#include <stdlib.h>
#include <unistd.h>

#include "os/errno_guard.h"
#include "os/fatal_signals.h"
#include "record/heap/census.h"
#include "record/names/registry.h"
#include "record/output/disk_work.h"
#include "record/output/writer.h"
#include "record/sampling/naming.h"
#include "record/sampling/ticks.h"
#include "record/session/service.h"
#include "record/thread.h"

/* A writer that takes no CPU time for STUCK_LOOKS looks in a row is given up. Looks are counted,
 * and not time, so that a process that was suspended does not give up. */
enum { LOOK_NS = 20 * VMS__MILLISECOND, STUCK_LOOKS = 100, MOST_LOOKS = 250 };

/* Waiting for a slow disk takes no CPU time either, and gets half a minute. */
enum { MOST_LOOKS_AT_A_DISK = 1500 };

/* A forked child inherits all of this, so each part has the pid of the process that it is about. */
static struct {
    pid_t stream_pid;
    bool has_writer;
    int writer_thread;
    vms__end_reason reason;
    bool stop_wanted;       /* By a thread that holds the control lock, and waits. */
    uint32_t asked, served; /* Counts of requests. */
    uint32_t served_bell;
    uint64_t death; /* The pid above the number of the signal that is ending it. */
    uint32_t death_request;
    uint32_t death_looks;
} ending;

void vms__exit_set_stream(bool is_open) {
    if (is_open && VMS__PEEK(ending.stream_pid) != getpid()) {
        VMS__POKE(ending.served, VMS__PEEK(ending.asked));
        VMS__POKE(ending.stop_wanted, false);
        VMS__POKE(ending.writer_thread, 0);
        VMS__POKE(ending.death_request, 0);
        VMS__POKE(ending.death_looks, 0);
    }
    VMS__PUBLISH(ending.stream_pid, is_open ? getpid() : 0);
}

void vms__exit_set_writer(bool is_running) { VMS__POKE(ending.has_writer, is_running); }

static bool has_open_stream(void) { return VMS__ACQUIRE(ending.stream_pid) == getpid(); }

bool vms__exit_has_writer(void) { return has_open_stream() && VMS__PEEK(ending.has_writer); }

static int signal_of_death(void) {
    uint64_t death = VMS__ACQUIRE(ending.death);
    return death && (pid_t)(death >> 32) == getpid() ? (int)(uint32_t)death : 0;
}

static void write_ending(vms_recording *recording, vms__end_reason reason) {
    int number = signal_of_death();
    reason = number ? VMS__END_SIGNAL : reason;
    if (reason != VMS__END_TAKEN_BACK) {
        pthread_mutex_lock(&recording->roster);
        vms__settle_all(recording, false);
        for (vms_thread *thread = recording->threads; thread; thread = thread->next)
            if (vms__thread_is_sampled(thread))
                vms__name_samples(thread, VMS__NAME_FINALLY);
        pthread_mutex_unlock(&recording->roster);
        vms__census_now(&recording->live, VMS__CENSUS_EXIT);
    }
    vms__writer_mark_end(recording, reason, number);
}

bool vms__exit_serve(vms_recording *recording) {
    VMS__POKE(ending.writer_thread, vms__os_thread());
    uint32_t asked = VMS__ACQUIRE(ending.asked);
    if (asked == VMS__PEEK(ending.served))
        return true;
    bool stops = VMS__TAKE(ending.stop_wanted);
    if (stops) {
        pthread_detach(pthread_self());
        vms__recording_stop(recording);
    } else {
        write_ending(recording, VMS__PEEK(ending.reason));
    }
    VMS__PUBLISH(ending.served, asked);
    vms__bell_ring(&ending.served_bell);
    return !stops;
}

static uint32_t ask_writer(vms__end_reason reason) {
    VMS__POKE(ending.reason, reason);
    uint32_t request = __atomic_add_fetch(&ending.asked, 1, __ATOMIC_RELEASE);
    vms__service_wake_writer();
    return request;
}

static bool is_served(uint32_t request) {
    return (int32_t)(VMS__ACQUIRE(ending.served) - request) >= 0 || !has_open_stream();
}

static bool is_served_soon(uint32_t request) {
    uint32_t rung = VMS__ACQUIRE(ending.served_bell);
    if (!is_served(request))
        vms__bell_wait(&ending.served_bell, rung, vms_now_ns() + LOOK_NS);
    return is_served(request);
}

/* The writer may be waiting for a lock that the interrupted thread holds. If that thread may run
 * on, it is let go for a moment after each look at the writer, which is enough for it to release
 * the lock. */
bool vms__end_stream_by_signal(int number, bool may_run_on) {
    if (!has_open_stream())
        return true;
    if (!signal_of_death())
        VMS__PUBLISH(ending.death, (uint64_t)getpid() << 32 | (uint32_t)number);
    if (!VMS__PEEK(ending.death_request))
        VMS__POKE(ending.death_request, ask_writer(VMS__END_SIGNAL));
    while (!is_served_soon(VMS__PEEK(ending.death_request)) &&
           VMS__ADD(ending.death_looks, 1) < MOST_LOOKS)
        if (may_run_on)
            return false;
    vms__die_by(signal_of_death());
    return true;
}

/* Unprofiled, the signal would have ended this thread too. */
static void yield_to_fatal_signal(void) {
    int number = signal_of_death();
    if (number && vms__end_stream_by_signal(number, false))
        vms__die_by(number);
}

static bool has_other_writer(void) {
    return VMS__PEEK(ending.has_writer) && VMS__PEEK(ending.writer_thread) != vms__os_thread();
}

/* False if `may_be_stopped`, and another thread stopped the writer before it answered. */
static bool await_writer(uint32_t request, bool may_be_stopped) {
    uint64_t cpu_ns = 0;
    for (unsigned idle = 0, looks = 0; idle < STUCK_LOOKS && !is_served_soon(request); looks++) {
        if (may_be_stopped && !VMS__PEEK(ending.has_writer))
            return false;
        uint64_t before = cpu_ns;
        cpu_ns = vms__thread_cpu_ns(VMS__PEEK(ending.writer_thread));
        /* Waiting for a spin lock takes a little CPU time, and writing a large profile takes much.
         */
        bool works = cpu_ns - before > (looks < MOST_LOOKS ? 0 : LOOK_NS / 4);
        works |= vms__disk_work_is_under_way() && looks < MOST_LOOKS_AT_A_DISK;
        idle = works ? 0 : idle + 1;
    }
    return true;
}

/* A lock that was held by the code that a signal handler interrupted never comes free. The control
 * lock and the writer's put signals off, so no handler finds its own thread holding them. */
static bool probe_locks_come_free(vms_recording *recording) {
    if (!vms__spin_lock_soon(&recording->live.lock))
        return false;
    vms__spin_unlock(&recording->live.lock);
    if (!vms__mutex_lock_soon(&recording->tasks.lock))
        return false;
    pthread_mutex_unlock(&recording->tasks.lock);
    if (!vms__mutex_lock_soon(&recording->roster))
        return false;
    vms_thread *thread = recording->threads;
    for (; thread && vms__mutex_lock_soon(&thread->lock); thread = thread->next)
        pthread_mutex_unlock(&thread->lock);
    pthread_mutex_unlock(&recording->roster);
    return !thread;
}

/* NULL if there is none, or if using it could keep the process from ending. */
static vms_recording *usable_recording(void) {
    vms_recording *recording = vms__registry_comes_free() ? vms_active() : NULL;
    if (!recording || probe_locks_come_free(recording))
        return recording;
    vms_release(recording);
    return NULL;
}

void vms__end_stream(vms__end_reason reason) {
    VMS__KEEP_ERRNO;
    yield_to_fatal_signal();
    if (!has_open_stream())
        return;
    if (!has_other_writer() || !await_writer(ask_writer(reason), true)) {
        vms_recording *recording = usable_recording();
        if (recording)
            write_ending(recording, reason);
        vms_release(recording);
    }
    yield_to_fatal_signal();
}

/* The writer acts for the holder of the control lock. The recording is never freed, because the
 * writer outlives its answer, and freeing could wait for malloc's lock. */
static bool stop_on_the_writer(vms_recording *recording) {
    vms__masking_lock(&vms__control_lock);
    bool can = has_open_stream() && has_other_writer() && recording->service.writer.running &&
               !VMS__PEEK(recording->service.quit);
    if (can) {
        vms__recording_deactivate(recording);
        VMS__POKE(ending.stop_wanted, true);
        await_writer(ask_writer(VMS__END_STOP), false);
    }
    vms__masking_unlock(&vms__control_lock);
    return can;
}

static void stop_at_exit(void) {
    yield_to_fatal_signal();
    vms_recording *recording = usable_recording();
    if (recording && !stop_on_the_writer(recording)) {
        vms_stop(recording);
        vms_release(recording);
    }
    yield_to_fatal_signal();
}

static void end_at_quick_exit(void) { vms__end_stream(VMS__END_EXIT); }

void vms__exit_watch(void) {
    static bool watches;
    watches = watches || (atexit(stop_at_exit) == 0 && at_quick_exit(end_at_quick_exit) == 0);
}
