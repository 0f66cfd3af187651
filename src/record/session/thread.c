#include "record/thread.h"

#include <stdlib.h>
#include <string.h>

#include "format/pattern.h"
#include "os/errno_guard.h"
#include "record/blocks/gate.h"
#include "record/heap/alloc_sampling.h"
#include "record/output/writer.h"
#include "record/sampling/capture.h"
#include "record/sampling/interrupts.h"
#include "record/sampling/naming.h"
#include "record/sampling/ticks.h"
#include "record/session/service.h"
#include "record/tasks/regions.h"
#include "record/trace/trace_writer.h"
#include "record/tree/frames.h"

enum { FIRST_FRAMES = 64, ENDED_THREADS_PER_WRITE = 64, LONGEST_THREAD_NAME = 4096 };

/* Needs the thread's lock, once others can see the thread. */
static void set_thread_name(vms_thread *thread, const char *name) {
    char *copy = strndup(name ? name : "", LONGEST_THREAD_NAME);
    if (!copy) {
        vms__lose(&thread->recording->notes, VMS__LOSS_NOTES, 1);
        return;
    }
    free(thread->name);
    thread->name = copy;
    thread->described = false;
    const char *pattern = thread->recording->options->texts[VMS__THREAD_PATTERN];
    VMS__POKE(thread->timed, !pattern || vms__text_matches(pattern, copy));
}

static bool plant_tree(vms_thread *thread) {
    thread->start_ns = vms_now_ns();
    if (!vms__tree_init(&thread->tree, thread->start_ns))
        return false;
    vms__node *base =
        thread->recording->filter.options ? thread->tree.outside_root : thread->tree.root;
    thread->frames[0] = (vms__frame){base, VMS__TOKEN_FLOOR};
    thread->head.top = thread->frames;
    thread->head.current = thread->sample_base = base;
    thread->written_nodes = 1;
    return true;
}

vms_thread *vms__thread_new(vms_recording *recording, const char *name, void *data) {
    vms_thread *thread = malloc(sizeof *thread);
    if (!thread)
        return NULL;
    *thread = (vms_thread){.recording = recording,
                           .data = data,
                           .timed = true,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .frames = malloc(FIRST_FRAMES * sizeof(vms__frame))};
    if (!thread->frames || !plant_tree(thread)) {
        vms__thread_free(thread);
        return NULL;
    }
    thread->head.last = thread->frames + FIRST_FRAMES - 1;
    set_thread_name(thread, name);
    vms__alloc_sampling_start(thread);
    return thread;
}

vms_thread *vms__thread_begin_untimed(vms_recording *recording, const char *name, void *data) {
    vms_thread *thread = vms__thread_new(recording, name, data);
    if (!thread)
        return NULL;
    thread->timed = false;
    thread->os_thread = VMS_OS_THREAD_NONE;
    thread->live = recording->features & VMS_RECORD_LIVE ? &recording->live : NULL;
    thread->id = ++recording->last_thread_id;
    thread->head.detour = recording->mode;
    thread->next = recording->threads;
    recording->threads = thread;
    return thread;
}

static void free_recorded_data(vms_thread *thread) {
    if (thread->annex)
        vms__thread_free(thread->annex);
    vms__trace_free_buffers(thread);
    vms__details_free(&thread->events);
    vms__details_free(&thread->samples);
    vms_map_clear(&thread->stamps);
    vms__native_events_free(thread->native_events);
    vms__naming_free(thread);
    vms__places_free(&thread->places);
    free(thread->stretches.all);
    free(thread->sampled_path.steps);
    free(thread->located_path.steps);
    free(thread->await_path.steps);
}

static void forget_recorded_data(vms_thread *thread) {
    thread->events = thread->samples = (vms__details){0};
    thread->stamps = (vms_map){0};
    thread->recent_stamp.stamp = 0;
    thread->native_events = NULL;
    thread->annex = NULL;
    thread->sampler = (vms__thread_sampler){0};
    thread->places = (vms__places){0};
    thread->stretches = (vms__stretches){0};
    thread->sampled_path = thread->located_path = thread->await_path = (vms__path){0};
    thread->written_places = thread->phase_place = 0;
    thread->timed_phase = NULL;
    thread->provisional.address = 0;
    thread->addressed.state = VMS__ADDRESSED_EMPTY;
    thread->unsampled = thread->unplaced = thread->written_unsampled = (vms_duration){0, 0};
    vms__forget_location(thread);
}

void vms__thread_free(vms_thread *thread) {
    free_recorded_data(thread);
    vms__tree_free(&thread->tree);
    vms__stack_clear(&thread->scratch);
    vms__regions_clear(&thread->tasks.regions);
    free(thread->tasks.regions.all);
    free(thread->frames);
    free(thread->name);
    free(thread);
}

static void trace_run_start(vms_thread *thread) {
    if (vms__event_begin(thread) && thread->trace.on)
        vms__trace_event(thread, VMS__EVENT_RUN_START, 0, NULL, 0);
}

vms_thread *vms_thread_begin(vms_recording *recording, const char *name, uint32_t parent,
                             void *data) {
    VMS__KEEP_ERRNO;
    if (!vms__recording_ready(recording))
        return NULL;
    vms_thread *thread = vms__thread_new(recording, name, data);
    if (!thread) {
        vms__lose(&recording->notes, VMS__LOSS_THREADS, 1);
        return NULL;
    }
    thread->parent = parent;
    thread->os_thread = vms__os_thread();
    thread->live = recording->features & VMS_RECORD_LIVE ? &recording->live : NULL;
    pthread_mutex_lock(&recording->roster);
    bool stopped = recording->mode & VMS__MODE_STOPPED;
    if (!stopped) {
        thread->id = ++recording->last_thread_id;
        thread->head.detour = recording->mode;
        thread->head.calibration_due = thread->id == 1 && recording->host.calibration_loop &&
                                       (recording->features & VMS_RECORD_CALLS);
        vms__restart_clocks(thread, vms__moment(recording));
        vms__capture_follow(thread);
        thread->next = recording->threads;
        recording->threads = thread;
        vms__gate_rebound(thread->os_thread);
        VMS__ADD(recording->references, 1);
    }
    pthread_mutex_unlock(&recording->roster);
    if (stopped) {
        vms__thread_free(thread);
        return NULL;
    }
    trace_run_start(thread);
    return thread;
}

void vms_thread_end(vms_thread *thread) {
    VMS__KEEP_ERRNO;
    if (!thread)
        return;
    vms_recording *recording = thread->recording;
    vms__gate_forget(thread);
    if (!(VMS__ACQUIRE(thread->head.detour) & VMS__MODE_FORKED) && vms__probe_begin(thread)) {
        vms_alloc_amend(thread, 0, 0);
        pthread_mutex_lock(&thread->lock);
        vms__settle(thread, vms__moment(recording));
        thread->end_ns = vms_now_ns();
        thread->described = false;
        pthread_mutex_unlock(&thread->lock);
        vms__pop_to(thread, thread->frames, VMS__EVENT_UNWIND);
        if (thread->trace.on)
            vms__trace_event(thread, VMS__EVENT_RUN_END, 0, NULL, 0);
    }
    pthread_mutex_lock(&recording->roster);
    vms__interrupts_stop(thread);
    if (vms__thread_is_sampled(thread))
        vms__name_samples(thread, VMS__NAME_FINALLY);
    thread->released = true;
    bool many_ended = ++recording->ended_threads % ENDED_THREADS_PER_WRITE == 0;
    bool stopped = recording->mode & VMS__MODE_STOPPED;
    pthread_mutex_unlock(&recording->roster);
    if (stopped)
        vms__writer_free_threads(recording);
    else if (many_ended)
        vms__service_ask(&recording->service.flush_wanted);
    vms_release(recording);
}

void vms__thread_restart(vms_thread *thread) {
    vms_recording *recording = thread->recording;
    pthread_mutex_lock(&recording->roster);
    pthread_mutex_lock(&thread->lock);
    vms__frames_save(thread, thread->frames, &thread->scratch);
    vms__tree inherited = thread->tree;
    thread->tree = (vms__tree){0};
    thread->trace = (vms__thread_trace){0};
    uint32_t mode = recording->mode & ~(uint32_t)VMS__MODE_FORKED;
    if (plant_tree(thread)) {
        if (!thread->torn_by_fork) {
            free_recorded_data(thread);
            vms__tree_free(&inherited);
        }
        forget_recorded_data(thread);
        thread->overflow = 0;
        thread->torn_by_fork = false;
        thread->described = false;
        thread->mode = mode;
        vms__regions_clear(&thread->tasks.regions);
        vms__frames_restore_scratch(thread);
        vms__refresh_spans(thread);
        vms__alloc_sampling_start(thread);
        vms__restart_clocks(thread, vms__moment(recording));
    } else {
        vms__tree_free(&thread->tree);
        thread->tree = inherited;
        vms__lose(&recording->notes, VMS__LOSS_THREADS, 1);
        mode |= VMS__MODE_STOPPED | VMS__MODE_ABANDONED;
    }
    VMS__PUBLISH(thread->head.detour, mode);
    vms__capture_follow(thread);
    pthread_mutex_unlock(&thread->lock);
    pthread_mutex_unlock(&recording->roster);
}

uint32_t vms_thread_id(const vms_thread *thread) { return thread ? thread->id : 0; }

void *vms_thread_data(const vms_thread *thread) { return thread ? thread->data : NULL; }

void vms_thread_rename(vms_thread *thread, const char *name) {
    VMS__KEEP_ERRNO;
    if (!thread)
        return;
    pthread_mutex_lock(&thread->lock);
    bool was_timed = VMS__PEEK(thread->timed);
    set_thread_name(thread, name);
    if (!was_timed)
        vms__restart_clocks(thread, vms__moment(thread->recording));
    pthread_mutex_unlock(&thread->lock);
}

void vms_thread_bind(vms_thread *thread, int os_thread) {
    if (!thread)
        return;
    os_thread = os_thread == VMS_OS_THREAD_SELF ? vms__os_thread() : os_thread;
    pthread_mutex_lock(&thread->lock);
    if (os_thread != thread->os_thread) {
        vms__settle(thread, vms__moment(thread->recording));
        vms__gate_rebound(thread->os_thread);
        vms__gate_rebound(os_thread);
        thread->os_thread = os_thread;
        thread->cpu_reading = os_thread > 0 ? vms__thread_cpu_ns(os_thread) : VMS_UNKNOWN;
        thread->described &= os_thread < 0;
        thread->was_rebound = true;
        vms__capture_follow(thread);
    }
    pthread_mutex_unlock(&thread->lock);
}

void vms_thread_mark_service(vms_thread *thread) {
    if (!thread)
        return;
    pthread_mutex_lock(&thread->lock);
    thread->is_service = true;
    thread->described = false;
    pthread_mutex_unlock(&thread->lock);
}
