/* What a program can ask of a recording that is under way. */
#include "base/error.h"
#include "os/errno_guard.h"
#include "record/blocks/blocks.h"
#include "record/heap/census.h"
#include "record/output/writer.h"
#include "record/sampling/ticks.h"
#include "record/session/service.h"
#include "record/tasks/task.h"

/* The hooks go at once in this many pauses, and in later ones after a while. */
enum { PROMPT_PAUSES = 8, LASTING_PAUSE_NS = 100 * VMS__MILLISECOND };

vms_status vms__recording_check(vms_recording *recording) {
    if (!recording)
        return vms__fail(VMS_OFF, "nothing is being recorded");
    return vms__recording_ready(recording) ? VMS_OK
                                           : vms__fail(VMS_STOPPED, "the recording has stopped");
}

void vms__recording_set_mode(vms_recording *recording, uint32_t flag, bool on) {
    VMS__PUBLISH(recording->mode, on ? recording->mode | flag : recording->mode & ~flag);
    for (vms_thread *thread = recording->threads; thread; thread = thread->next)
        vms__thread_set_mode(thread, flag, on);
}

static void change_pause(vms_recording *recording, bool paused) {
    uint64_t now = vms_now_ns();
    if (!paused)
        recording->paused_ns += now - recording->paused_since;
    recording->paused_since = now;
    vms__settle_all(recording, !paused);
    vms__waits_settle(recording);
    if (paused && (recording->mode & VMS__MODE_TRACING))
        VMS__POKE(recording->trace_stop_moment, vms__moment(recording));
    if (paused && ++recording->pauses > PROMPT_PAUSES)
        VMS__POKE(recording->rest_from_ns, now + LASTING_PAUSE_NS);
    vms__blocks_follow_pause(paused);
    vms__recording_set_mode(recording, VMS__MODE_PAUSED, paused);
}

static vms_status set_paused(vms_recording *recording, bool paused) {
    VMS__KEEP_ERRNO;
    vms_status status = vms__recording_check(recording);
    if (status != VMS_OK)
        return status;
    pthread_mutex_lock(&recording->roster);
    bool changes = vms_is_paused(recording) != paused;
    if (changes)
        change_pause(recording, paused);
    pthread_mutex_unlock(&recording->roster);
    if (!changes)
        return paused ? vms__fail(VMS_ALREADY_PAUSED, "the recording is already paused")
                      : vms__fail(VMS_NOT_PAUSED, "the recording is not paused");
    if (!paused)
        vms__service_ask(NULL);
    if (recording->host.on_pause)
        recording->host.on_pause(recording->host.context, paused);
    return VMS_OK;
}

vms_status vms_pause(vms_recording *recording) { return set_paused(recording, true); }

vms_status vms_resume(vms_recording *recording) { return set_paused(recording, false); }

bool vms_is_paused(const vms_recording *recording) {
    return recording && (VMS__PEEK(recording->mode) & VMS__MODE_PAUSED);
}

bool vms_hooks_may_rest(const vms_recording *recording) {
    return vms_is_paused(recording) && vms_now_ns() >= VMS__PEEK(recording->rest_from_ns);
}

static vms_status check_feature(vms_recording *recording, vms_features feature, const char *name) {
    vms_status status = vms__recording_check(recording);
    if (status == VMS_OK && !(recording->features & feature))
        return vms__fail(VMS_UNSUPPORTED, "this needs a recording of %s", name);
    return status;
}

vms_status vms_trace_enable(vms_recording *recording, bool enabled) {
    vms_status status = check_feature(recording, VMS_RECORD_TRACE, "trace");
    if (status != VMS_OK)
        return status;
    pthread_mutex_lock(&recording->roster);
    if (!enabled && (recording->mode & (VMS__MODE_TRACING | VMS__MODE_PAUSED)) == VMS__MODE_TRACING)
        VMS__POKE(recording->trace_stop_moment, vms__moment(recording));
    vms__recording_set_mode(recording, VMS__MODE_TRACING, enabled);
    pthread_mutex_unlock(&recording->roster);
    return VMS_OK;
}

vms_status vms_census(vms_recording *recording) {
    VMS__KEEP_ERRNO;
    vms_status status = check_feature(recording, VMS_RECORD_LIVE, "live");
    if (status != VMS_OK)
        return status;
    vms__census_now(&recording->live, VMS__CENSUS_REQUEST);
    vms__service_ask(&recording->service.flush_wanted);
    return VMS_OK;
}

vms_status vms_flush(vms_recording *recording) {
    VMS__KEEP_ERRNO;
    if (recording && (VMS__ACQUIRE(recording->mode) & VMS__MODE_FORKED))
        return VMS_OK;
    vms_status status = vms__recording_check(recording);
    return status == VMS_OK ? vms__writer_update(recording) : status;
}

vms_status vms_save(vms_recording *recording, const char *path) {
    VMS__KEEP_ERRNO;
    if (vms__recording_check(recording) == VMS_OFF)
        return VMS_OFF;
    if (!path || !path[0])
        return vms__fail(VMS_INVALID, "saving needs a path");
    vms_status status = vms__writer_update(recording);
    if (status != VMS_OK)
        return status;
    vms__sink *sink = &recording->writer.sink;
    vms__masking_lock(&recording->writer.lock);
    status = vms__sink_save(sink, path);
    if (recording->writer.ended)
        vms__sink_end(sink);
    vms__masking_unlock(&recording->writer.lock);
    return status;
}

uint64_t vms_setting_of(const vms_recording *recording, vms_setting setting) {
    if (!recording)
        return 0;
    const vms_options *options = recording->options;
    switch (setting) {
    case VMS_SETTING_FEATURES:
        return recording->features;
    case VMS_SETTING_EXACT_CLOCK:
        return recording->exact_clock;
    case VMS_SETTING_RATE:
        return recording->sampler.rate;
    case VMS_SETTING_ALLOC_RATE:
        return options->alloc_rate;
    case VMS_SETTING_TYPE_LIMIT:
        return options->type_limit;
    case VMS_SETTING_UNDER_COMMAND:
        return recording->under_command;
    case VMS_SETTING_HOLDERS:
        return options->holders;
    }
    return 0;
}
