#include "record/session/service.h"

#include "os/errno_guard.h"
#include "record/heap/census.h"
#include "record/output/writer.h"
#include "record/sampling/ticks.h"
#include "record/tree/calibrate.h"

/* Updates start early and slow down, so that a process that is soon killed still leaves data. */
enum { FIRST_UPDATE_NS = 50 * VMS__MILLISECOND, TICK_NS_PER_THREAD = 20000 };

enum { LAST_THREAD_CHECK_NS = 250 * VMS__MILLISECOND };

/* These outlive every recording, because a signal may arrive at any time. */
static uint32_t service_bell;
static uint32_t pause_signals;

static void on_pause_signal(int number) {
    (void)number;
    VMS__ADD(pause_signals, 1);
    vms__bell_ring(&service_bell);
}

void vms__service_handle_signal(vms_recording *recording, bool handle) {
    vms__service *service = &recording->service;
    int number = (int)recording->options->signal;
    struct sigaction action = {.sa_handler = on_pause_signal, .sa_flags = SA_RESTART}, current;
    if (!number)
        return;
    if (handle) {
        VMS__POKE(pause_signals, 0);
        sigaction(number, &action, &service->displaced_action);
        return;
    }
    /* Under the command, a late signal must not end a program that is on its way out. */
    if (!recording->under_command && sigaction(number, NULL, &current) == 0 &&
        current.sa_handler == on_pause_signal)
        sigaction(number, &service->displaced_action, NULL);
}

void vms__service_ask(uint32_t *flag) {
    if (flag)
        VMS__PUBLISH(*flag, 1);
    vms__bell_ring(&service_bell);
}

typedef struct service_schedule {
    uint64_t tick;
    uint64_t update;
    uint64_t census;
    uint64_t last_thread_check;
    uint64_t random;
} service_schedule;

/* Jitter keeps ticks from falling into step with a program that has a rhythm of its own. The
 * program gets half a period to itself however long the tick took. */
static void tick_and_reschedule(vms_recording *recording, service_schedule *next, uint64_t now) {
    uint64_t period = VMS__SECOND / vms_setting_of(recording, VMS_SETTING_RATE);
    period = vms__max(period, vms__tick(recording) * TICK_NS_PER_THREAD);
    vms__calibrate_probes(recording);
    uint64_t from = now - next->tick < period / 2 ? next->tick : now;
    next->tick =
        vms__max(from + vms__random_below(&next->random, period), vms_now_ns()) + period / 2;
}

/* An update takes time too, and the interval is a promise about the age of the file. */
static uint64_t next_update_after(const vms_recording *recording, uint64_t now) {
    uint64_t interval = recording->options->flush_ns;
    uint64_t age = vms__max(now - recording->start_ns, FIRST_UPDATE_NS);
    interval -= vms__min(interval / 20, FIRST_UPDATE_NS);
    return now + (age < VMS__SECOND ? vms__min(age, interval) : interval);
}

static bool has_file(vms_recording *recording) {
    vms__masking_lock(&recording->writer.lock);
    bool found = recording->writer.sink.file.path;
    vms__masking_unlock(&recording->writer.lock);
    return found;
}

static void do_what_is_due(vms_recording *recording, service_schedule *next) {
    vms__service *service = &recording->service;
    for (uint32_t signals = VMS__TAKE(pause_signals); signals; signals--)
        if (vms_pause(recording) == VMS_ALREADY_PAUSED)
            vms_resume(recording);
    uint64_t now = vms_now_ns();
    if (now >= next->tick && !vms_is_paused(recording))
        tick_and_reschedule(recording, next, now);
    bool update = VMS__TAKE(service->flush_wanted);
    if (now >= next->census) {
        if (!vms_is_paused(recording))
            vms__census_now(&recording->live, VMS__CENSUS_TIMER);
        next->census = now + recording->options->census_ns;
        update = true;
    }
    if (now >= next->update) {
        if (recording->host.on_flush)
            recording->host.on_flush(recording->host.context);
        next->update = next_update_after(recording, now);
        /* Without a file, each update would only make the profile in memory larger. */
        update |= has_file(recording);
    }
    if (update)
        vms__writer_update(recording);
    if (VMS__TAKE(service->trace_waiting))
        vms__writer_drain_trace(recording);
}

/* A process ends with its last thread, as a child does that was forked from a worker thread. This
 * one must not keep it alive: once it returns, the C library calls exit(0) on it. */
static bool program_has_ended(service_schedule *next) {
    uint64_t now = vms_now_ns();
    if (now < next->last_thread_check)
        return false;
    next->last_thread_check = now + LAST_THREAD_CHECK_NS;
    return vms__is_last_thread();
}

static void *serve(void *context) {
    vms_recording *recording = context;
    vms__service *service = &recording->service;
    service->os_thread = vms__os_thread();
    service_schedule next = {.update = service->next_update_ns,
                             .census = service->next_census_ns,
                             .random = vms_now_ns() | 1};
    for (;;) {
        uint32_t rung = VMS__ACQUIRE(service_bell);
        if (VMS__ACQUIRE(service->quit) || program_has_ended(&next))
            break;
        do_what_is_due(recording, &next);
        uint64_t wake = vms__min(vms__min(next.update, next.census), next.last_thread_check);
        vms__bell_wait(&service_bell, rung,
                       vms_is_paused(recording) ? wake : vms__min(wake, next.tick));
    }
    service->next_update_ns = next.update;
    service->next_census_ns = next.census;
    return NULL;
}

void vms__service_start(vms_recording *recording) {
    vms__service *service = &recording->service;
    if (service->running || (VMS__PEEK(recording->mode) & VMS__MODE_STOPPED))
        return;
    if (!service->next_update_ns) {
        uint64_t census_ns =
            recording->features & VMS_RECORD_LIVE ? recording->options->census_ns : 0;
        service->next_update_ns = next_update_after(recording, recording->start_ns);
        service->next_census_ns = census_ns ? recording->start_ns + census_ns : UINT64_MAX;
    }
    service->quit = 0;
    service->running = vms__spawn(&service->thread, serve, recording);
    if (!service->running)
        vms__lose(&recording->notes, VMS__LOSS_SERVICE, 1);
}

void vms__service_stop(vms_recording *recording) {
    vms__service *service = &recording->service;
    if (!service->running)
        return;
    vms__service_ask(&service->quit);
    if (!pthread_equal(service->thread, pthread_self()))
        pthread_join(service->thread, NULL);
    service->running = false;
}

void vms_service_stop(vms_recording *recording) {
    VMS__KEEP_ERRNO;
    if (!recording)
        return;
    vms__masking_lock(&vms__control_lock);
    bool was_running = recording->service.running;
    vms__service_stop(recording);
    if (was_running)
        vms__await_thread_gone(recording->service.os_thread);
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
