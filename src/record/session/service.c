#include "record/session/service.h"

#include <stdlib.h>

#include "os/errno_guard.h"
#include "os/own_memory.h"
#include "os/private_descriptors.h"
#include "record/heap/census.h"
#include "record/native/adoption.h"
#include "record/output/silence.h"
#include "record/output/writer.h"
#include "record/sampling/interrupts.h"
#include "record/sampling/ticks.h"
#include "record/session/attachment.h"
#include "record/session/exit.h"
#include "record/session/pause_signal.h"
#include "record/tree/calibrate.h"

/* Updates start early and slow down, so that a process that is soon killed still leaves data. */
enum { FIRST_UPDATE_NS = 50 * VMS__MILLISECOND };

enum { LAST_THREAD_CHECK_NS = 250 * VMS__MILLISECOND };

/* These outlive every recording, because a signal may arrive at any time. */
static uint32_t ticker_bell, writer_bell;

void vms__service_ask(uint32_t *flag) {
    if (flag)
        VMS__PUBLISH(*flag, 1);
    vms__bell_ring(flag ? &writer_bell : &ticker_bell);
}

void vms__service_wake_writer(void) { vms__bell_ring(&writer_bell); }

void vms__own_thread_begin(vms_recording *recording, vms__own_thread *own) {
    vms__muted++;
    /* Naming another thread would take one of the program's descriptors. */
    pthread_setname_np(pthread_self(), "vmscope");
    pthread_mutex_lock(&recording->roster);
    VMS__POKE(own->os_thread, vms__os_thread());
    own->is_counted = true;
    pthread_mutex_unlock(&recording->roster);
}

void vms__own_thread_end(vms_recording *recording, vms__own_thread *own) {
    pthread_mutex_lock(&recording->roster);
    recording->service.retired_cpu_ns += vms__own_cpu_ns();
    own->is_counted = false;
    pthread_mutex_unlock(&recording->roster);
}

static void join_own_thread(vms__own_thread *own) {
    if (own->running && !pthread_equal(own->handle, pthread_self()))
        pthread_join(own->handle, NULL);
    own->running = false;
}

/* A VM that samples by itself in on_tick may use the program's descriptors there. */
static bool take_private_descriptors(vms_recording *recording) {
    const vms_host *host = &recording->host;
    bool is_private = recording->is_sampled && (host->walk_stack || !host->on_tick) &&
                      vms__descriptors_make_private();
    pthread_mutex_lock(&recording->roster);
    recording->sampler.has_private_descriptors = is_private;
    pthread_mutex_unlock(&recording->roster);
    return is_private;
}

/* Jitter keeps ticks from falling into step with a program that has a rhythm of its own. The
 * program gets half a period to itself however long the tick took. */
static void *keep_ticking(void *context) {
    vms_recording *recording = context;
    vms__service *service = &recording->service;
    vms__own_thread_begin(recording, &service->ticker);
    bool has_counters = take_private_descriptors(recording);
    vms__adoption adoption = {0};
    for (uint64_t due = 0, random = vms_now_ns() | 1;;) {
        uint32_t rung = VMS__ACQUIRE(ticker_bell);
        if (VMS__ACQUIRE(service->quit))
            break;
        uint64_t now = vms_now_ns();
        bool is_paused = vms_is_paused(recording);
        if (is_paused) {
            vms__interrupts_pause(recording);
        } else if (now >= due) {
            pthread_mutex_lock(&service->callbacks);
            uint64_t period = vms__tick(recording);
            pthread_mutex_unlock(&service->callbacks);
            vms__calibrate_probes(recording);
            if (has_counters) {
                vms__adoption_tend(recording, &adoption);
                vms__counters_tend(recording);
            }
            uint64_t from = now - due < period / 2 ? due : now;
            due = vms__max(from + vms__random_below(&random, period), vms_now_ns()) + period / 2;
        }
        vms__bell_wait(&ticker_bell, rung, is_paused ? now + 3600ULL * VMS__SECOND : due);
    }
    vms__adoption_end(&adoption);
    vms__counters_close();
    vms__own_thread_end(recording, &service->ticker);
    return NULL;
}

typedef struct service_schedule {
    uint64_t update;
    uint64_t census;
    uint64_t rotation;
    uint64_t last_thread_check;
} service_schedule;

/* An update takes time too, and the interval is a promise about the age of the file. */
static uint64_t next_update_after(const vms_recording *recording, uint64_t now) {
    uint64_t interval = vms__flush_ns(recording->options);
    uint64_t age = vms__max(now - recording->start_ns, FIRST_UPDATE_NS);
    interval -= vms__min(interval / 20, FIRST_UPDATE_NS);
    return now + (age < VMS__SECOND ? vms__min(age, interval) : interval);
}

static uint64_t next_rotation_after(const vms_options *options, uint64_t moment) {
    if (!options->rotate_ns)
        return UINT64_MAX;
    /* A process in another time namespace may have a clock that is behind the command's. */
    uint64_t phase = options->rotate_from_ns % options->rotate_ns;
    return moment + options->rotate_ns - (moment + options->rotate_ns - phase) % options->rotate_ns;
}

static bool has_file(vms_recording *recording) {
    vms__masking_lock(&recording->writer.lock);
    bool found = recording->writer.sink.outlet;
    vms__masking_unlock(&recording->writer.lock);
    return found;
}

static void do_what_is_due(vms_recording *recording, service_schedule *next) {
    vms__service *service = &recording->service;
    uint64_t now = vms_now_ns();
    bool update = VMS__TAKE(service->flush_wanted);
    if (now >= next->census) {
        if (!vms_is_paused(recording))
            vms__census_now(&recording->live, VMS__CENSUS_TIMER);
        VMS__POKE(recording->live.holders_are_due, recording->options->holders);
        next->census = now + recording->options->census_ns;
        update = true;
    }
    bool rotates = now >= next->rotation;
    if (now >= next->update || rotates) {
        if (recording->host.on_flush) {
            pthread_mutex_lock(&service->callbacks);
            recording->host.on_flush(recording->host.context);
            pthread_mutex_unlock(&service->callbacks);
        }
        next->update = next_update_after(recording, now);
        /* Without a file, each update would only make the profile in memory larger. */
        update |= has_file(recording) && !vms__may_stay_silent(recording);
    }
    if (rotates)
        next->rotation = next_rotation_after(recording->options, vms__writer_rotate(recording));
    else if (update)
        vms__writer_update(recording);
    if (VMS__TAKE(service->trace_waiting))
        vms__writer_drain_trace(recording);
}

/* A process ends with its last thread, as a child does that was forked from a worker thread. The
 * recorder's must not keep it alive. */
static bool program_has_ended(const vms__service *service, service_schedule *next) {
    uint64_t now = vms_now_ns();
    if (now < next->last_thread_check)
        return false;
    next->last_thread_check = now + LAST_THREAD_CHECK_NS;
    return vms__only_threads_left(1 + service->has_ticker);
}

static void *keep_writing(void *context) {
    vms_recording *recording = context;
    vms__service *service = &recording->service;
    vms__own_thread_begin(recording, &service->writer);
    service_schedule next = {service->next_update_ns, service->next_census_ns,
                             service->next_rotation_ns, vms_now_ns() + LAST_THREAD_CHECK_NS};
    for (;;) {
        uint32_t rung = VMS__ACQUIRE(writer_bell);
        if (VMS__ACQUIRE(service->quit))
            break;
        /* The C library would call exit on whichever thread returns last. One with descriptors of
         * its own would lose the output that the program has buffered. */
        if (program_has_ended(service, &next))
            exit(0);
        uint64_t wake = vms__pause_signal_follow(recording);
        if (!vms__exit_serve(recording))
            break;
        do_what_is_due(recording, &next);
        wake = vms__min(wake, vms__attachment_follow(recording));
        wake = vms__min(wake, vms__min(next.update, vms__min(next.census, next.rotation)));
        vms__bell_wait(&writer_bell, rung, vms__min(wake, next.last_thread_check));
    }
    service->next_update_ns = next.update;
    service->next_census_ns = next.census;
    service->next_rotation_ns = next.rotation;
    vms__own_thread_end(recording, &service->writer);
    return NULL;
}

void vms__service_start(vms_recording *recording) {
    vms__service *service = &recording->service;
    if (service->writer.running || (VMS__PEEK(recording->mode) & VMS__MODE_STOPPED))
        return;
    if (!service->next_update_ns) {
        uint64_t census_ns =
            recording->features & VMS_RECORD_LIVE ? recording->options->census_ns : 0;
        service->next_update_ns = next_update_after(recording, recording->start_ns);
        service->next_census_ns = census_ns ? recording->start_ns + census_ns : UINT64_MAX;
        service->next_rotation_ns = next_rotation_after(recording->options, recording->start_ns);
    }
    service->quit = 0;
    vms__exit_set_writer(true);
    vms__exit_set_stream(true);
    service->has_ticker = service->ticker.running =
        vms__spawn(&service->ticker.handle, keep_ticking, recording);
    service->writer.running = vms__spawn(&service->writer.handle, keep_writing, recording);
    if (!service->ticker.running || !service->writer.running)
        vms__lose(&recording->notes, VMS__LOSS_SERVICE, 1);
    /* Only the writer can end a service thread that has outlived the program. */
    if (!service->writer.running)
        vms__service_stop(recording);
}

void vms__service_stop(vms_recording *recording) {
    vms__service_ask(&recording->service.quit);
    vms__service_ask(NULL);
    join_own_thread(&recording->service.writer);
    join_own_thread(&recording->service.ticker);
    vms__exit_set_writer(false);
}

void vms__service_forget(vms__service *service) {
    service->ticker = service->writer = service->starter = service->stopper = (vms__own_thread){0};
    service->callbacks = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

void vms_service_stop(vms_recording *recording) {
    VMS__KEEP_ERRNO;
    if (!recording)
        return;
    vms__masking_lock(&vms__control_lock);
    vms__service *service = &recording->service;
    bool was_running = service->writer.running;
    vms__service_stop(recording);
    if (was_running)
        vms__await_thread_gone(service->writer.os_thread);
    if (was_running && service->has_ticker)
        vms__await_thread_gone(service->ticker.os_thread);
    vms__masking_unlock(&vms__control_lock);
}

void vms_service_start(vms_recording *recording) {
    VMS__KEEP_ERRNO;
    if (!vms__recording_ready(recording))
        return;
    vms__masking_lock(&vms__control_lock);
    vms__service_start(recording);
    vms__masking_unlock(&vms__control_lock);
}
