#include "record/session/fork.h"

#include <stdlib.h>

#include "os/errno_guard.h"
#include "record/output/writer.h"
#include "record/sampling/interrupts.h"
#include "record/session/service.h"
#include "record/thread.h"

static pthread_mutex_t recordings_lock = PTHREAD_MUTEX_INITIALIZER;
static vms_recording *all_recordings;
static int forking_os_thread;

/* Only locks that are held briefly are taken, so a fork never waits for a write to the disk. */
static void before_fork(void) {
    pthread_mutex_lock(&recordings_lock);
    forking_os_thread = vms__os_thread();
    for (vms_recording *recording = all_recordings; recording; recording = recording->next) {
        pthread_mutex_lock(&recording->roster);
        pthread_mutex_lock(&recording->tasks.lock);
        vms__spin_lock(&recording->live.lock);
    }
}

static void after_fork_in_parent(void) {
    for (vms_recording *recording = all_recordings; recording; recording = recording->next) {
        vms__spin_unlock(&recording->live.lock);
        pthread_mutex_unlock(&recording->tasks.lock);
        pthread_mutex_unlock(&recording->roster);
    }
    pthread_mutex_unlock(&recordings_lock);
}

/* Leaves `lock` free. True if it was held, by a thread that this child does not have. */
static bool break_lock(pthread_mutex_t *lock) {
    bool held = pthread_mutex_trylock(lock) != 0;
    if (held)
        *lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    else
        pthread_mutex_unlock(lock);
    return held;
}

/* Lets go of whatever another thread was changing at the fork. It is never touched again. */
static void disown_busy_state(vms_recording *recording) {
    vms__writer *writer = &recording->writer;
    if (break_lock(&writer->lock.mutex)) {
        writer->sink.encoder = (vms__encoder){.stream = writer->sink.encoder.stream};
        writer->ring_encoder = (vms__encoder){0};
        writer->memory_source = writer->ring = (vms__file){0};
        writer->departed = NULL;
        writer->is_closing = false;
        writer->totals = NULL;
        writer->total_capacity = 0;
        writer->stretches = (vms__stretches){0};
    }
    if (recording->calibration.busy)
        recording->calibration = (vms__calibration){0};
}

static void mark_as_forked(vms_recording *recording) {
    disown_busy_state(recording);
    vms__service_forget(&recording->service);
    recording->writer.ended = true;
    recording->writer.sink.encoder.size = 0;
    bool stopped = recording->mode & VMS__MODE_STOPPED;
    if (stopped)
        vms__recording_deactivate(recording); /* Another thread may not have finished stopping. */
    else
        recording->mode |= VMS__MODE_FORKED;
    int os_thread = vms__os_thread();
    for (vms_thread *thread = recording->threads; thread; thread = thread->next) {
        thread->sampler.interrupt = thread->host_interrupt = NULL;
        thread->survived_fork = thread->os_thread == forking_os_thread && !thread->end_ns;
        thread->torn_by_fork |= break_lock(&thread->lock) || !thread->survived_fork;
        thread->os_thread = thread->survived_fork ? os_thread : VMS_OS_THREAD_NONE;
        thread->head.detour |= stopped ? VMS__MODE_ABANDONED : VMS__MODE_FORKED;
    }
}

/* Most children call exec next, so the real work waits for their first probe. */
static void after_fork_in_child(void) {
    break_lock(&vms__control_lock.mutex);
    vms__interrupts_forget();
    for (vms_recording *recording = all_recordings; recording; recording = recording->next)
        mark_as_forked(recording);
    after_fork_in_parent();
}

__attribute__((constructor(102))) static void watch_forks(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void vms__recordings_add(vms_recording *recording) {
    pthread_mutex_lock(&recordings_lock);
    recording->next = all_recordings;
    all_recordings = recording;
    pthread_mutex_unlock(&recordings_lock);
}

void vms__recordings_remove(vms_recording *recording) {
    pthread_mutex_lock(&recordings_lock);
    vms_recording **link = &all_recordings;
    while (*link && *link != recording)
        link = &(*link)->next;
    if (*link)
        *link = recording->next;
    pthread_mutex_unlock(&recordings_lock);
}

static void begin_child_stream(vms_recording *recording) {
    vms__writer *writer = &recording->writer;
    free(writer->totals);
    writer->totals = NULL;
    writer->total_capacity = writer->last_census = 0;
    recording->collection_count = 0;
    recording->sampler.brief_threads_cpu_ns = recording->place_count = 0;
    recording->node_count = recording->trace_bytes = recording->trace_buffers = 0;
    recording->ticks = recording->paused_ns = recording->service.next_update_ns = 0;
    vms__notes_inherit(&recording->notes);
    vms__live_inherit(&recording->live);
    vms__writer_begin(recording, writer->sink.encoder.stream);
    for (vms_thread *thread = recording->threads; thread; thread = thread->next)
        if (thread->survived_fork && !thread->released)
            vms__thread_restart(thread);
    __atomic_fetch_and(&recording->mode, ~(uint32_t)VMS__MODE_FORKED, __ATOMIC_RELEASE);
    vms__service_start(recording);
}

void vms__recording_revive(vms_recording *recording) {
    VMS__KEEP_ERRNO;
    vms__masking_lock(&vms__control_lock);
    if ((VMS__PEEK(recording->mode) & (VMS__MODE_FORKED | VMS__MODE_STOPPED)) == VMS__MODE_FORKED)
        begin_child_stream(recording);
    vms__masking_unlock(&vms__control_lock);
}

void vms__thread_revive(vms_thread *thread) {
    VMS__KEEP_ERRNO;
    if (!vms__recording_ready(thread->recording))
        return;
    vms__masking_lock(&vms__control_lock);
    if (VMS__PEEK(thread->head.detour) & VMS__MODE_FORKED)
        vms__thread_restart(thread);
    vms__masking_unlock(&vms__control_lock);
}
