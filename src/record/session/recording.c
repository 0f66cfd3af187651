/* The life of a recording: starting, stopping and freeing it. */
#include "record/recording.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "os/errno_guard.h"
#include "os/process.h"
#include "record/feedback/site_table.h"
#include "record/heap/census.h"
#include "record/names/names.h"
#include "record/names/registry.h"
#include "record/output/profile_file.h"
#include "record/output/writer.h"
#include "record/sampling/interrupts.h"
#include "record/sampling/naming.h"
#include "record/sampling/ticks.h"
#include "record/session/attachment.h"
#include "record/session/endings.h"
#include "record/session/exit.h"
#include "record/session/fork.h"
#include "record/session/labels.h"
#include "record/session/pause_signal.h"
#include "record/session/service.h"
#include "record/tasks/task.h"
#include "record/tree/calibrate.h"

vms__masking_mutex vms__control_lock = VMS__MASKING_MUTEX;

/* Holds a reference. Changed under the control lock and the registry's, and read under either. */
static vms_recording *active_recording;

static void set_active(vms_recording *recording) {
    vms__registry_lock();
    active_recording = recording;
    vms__registry_unlock();
}

void vms__recording_deactivate(vms_recording *recording) {
    if (active_recording == recording)
        set_active(NULL);
}

vms_recording *vms__active_recording(void) { return active_recording; }

vms_recording *vms_active(void) {
    vms__registry_lock();
    vms_recording *recording = active_recording;
    if (recording)
        VMS__ADD(recording->references, 1);
    vms__registry_unlock();
    return recording;
}

void vms_release(vms_recording *recording) {
    VMS__KEEP_ERRNO;
    if (!recording || __atomic_sub_fetch(&recording->references, 1, __ATOMIC_ACQ_REL))
        return;
    vms__recordings_remove(recording);
    /* After a fork, another OS thread may have been halfway through changing it. */
    if (recording->reporter && vms__thread_is_in_stream(recording->reporter))
        vms__thread_free(recording->reporter);
    vms__calibration_free(&recording->calibration);
    vms__writer_free(&recording->writer);
    vms__live_free(&recording->live);
    vms__tasks_free(&recording->tasks);
    vms__filter_free(&recording->filter);
    vms__notes_free(&recording->notes);
    vms_options_free(recording->options);
    free((char *)recording->host.runtime);
    free(recording->collections);
    free(recording->sampler.locations);
    free(recording->sampler.entries);
    vms__woven_free(&recording->sampler.woven);
    vms__batch_free(recording->sampler.scratch);
    free(recording);
}

static vms_recording *new_recording(const vms_host *host, const vms_options *options,
                                    bool is_attached) {
    vms_recording *recording = calloc(1, sizeof *recording);
    if (!recording)
        return NULL;
    recording->references = 1;
    recording->heap_bytes = recording->jit_kinds = VMS_UNKNOWN;
    recording->under_command = !options;
    recording->roster = recording->writer.lock.mutex = recording->service.callbacks =
        recording->tasks.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    vms__copy_sized(&recording->host, sizeof recording->host, host);
    recording->is_attached = is_attached;
    if (is_attached)
        recording->host.flags &= ~(uint32_t)VMS_HOST_INJECTED;
    recording->host.supported &= ~(vms_features)VMS_RECORD_NATIVE;
    if (recording->host.walk_stack && VMS__CAN_UNWIND)
        recording->host.supported |= VMS_RECORD_NATIVE;
    recording->host.runtime = strdup(recording->host.runtime ? recording->host.runtime : "this VM");
    recording->options = options ? vms__options_copy(options) : vms_options_new();
    if (recording->host.runtime && recording->options)
        return recording;
    vms_release(recording);
    return NULL;
}

static uint64_t number_from_environment(const char *variable, int base) {
    const char *text = getenv(variable);
    return text ? strtoull(text, NULL, base) : 0;
}

static vms_status join_command(vms_recording *recording) {
    if (recording->is_attached)
        return vms__attachment_join(recording);
    vms_status status = vms__options_from_environment(recording->options);
    const char *output = recording->options->texts[VMS__OUTPUT];
    if (!output)
        return status == VMS_OK ? vms__fail(VMS_INVALID, "VMSCOPE_OUTPUT is not set") : status;
    vms__sink *sink = &recording->writer.sink;
    sink->run_id = number_from_environment("VMSCOPE_RUN", 16);
    vms_status joined = vms__profile_file_join(output, sink->run_id, &sink->outlet);
    return joined == VMS_OK ? status : joined;
}

static bool is_the_users_command(const vms_recording *recording) {
    return recording->under_command && (recording->host.flags & VMS_HOST_INJECTED) &&
           number_from_environment("VMSCOPE_RUN_PID", 10) == (uint64_t)getpid();
}

static vms_status refuse_lasting_features(const vms_recording *recording) {
    vms_features lasting = recording->features & recording->host.lasting;
    if (!lasting || !recording->is_attached || recording->options->force)
        return VMS_OK;
    char names[80];
    return vms__fail(VMS_UNSUPPORTED,
                     "recording %s would leave %s slower until it is restarted. Record without "
                     "that, or add --force",
                     vms_features_text(lasting, names, sizeof names), recording->host.runtime);
}

static vms_status choose_features(vms_recording *recording) {
    vms_features missing;
    recording->features = vms__options_features(recording->options, &recording->host, &missing);
    if (!missing)
        return VMS_OK;
    char lacks[80], has[80];
    vms__fail(VMS_UNSUPPORTED, "%s cannot record %s; it can record %s", recording->host.runtime,
              vms_features_text(missing, lacks, sizeof lacks),
              vms_features_text(recording->host.supported, has, sizeof has));
    bool is_descendant = recording->under_command && (recording->host.flags & VMS_HOST_INJECTED) &&
                         !is_the_users_command(recording);
    if (!is_descendant)
        return VMS_UNSUPPORTED;
    vms__notes_add_error(&recording->notes, missing & -missing, vms_error());
    return VMS_OK;
}

static vms_status prepare_sampler(vms_recording *recording) {
    enum { DEFAULT_RATE = 1000, DEFAULT_RATE_OF_HOST_INTERRUPTS = 250 };
    const vms_host *host = &recording->host;
    vms__sampler *sampler = &recording->sampler;
    bool has_calls = recording->features & VMS_RECORD_CALLS;
    if (host->name_stack && !host->frame_size)
        return vms__fail(VMS_INVALID, "a vms_host with name_stack needs its frame_size");
    recording->is_sampled = host->walk_stack || (has_calls && !recording->exact_clock);
    if (has_calls && (recording->features & VMS_RECORD_NATIVE))
        vms_note(recording, VMS_RECORD_SAMPLES,
                 "With calls, native stacks have only their innermost frame. Record without calls "
                 "for the rest.");
    sampler->rate = recording->options->rate ? recording->options->rate
                                             : vms__min(host->rate, VMS__HIGHEST_RATE);
    if (!sampler->rate)
        sampler->rate = (host->flags & VMS_HOST_INTERRUPTED) && !recording->is_sampled && !has_calls
                            ? DEFAULT_RATE_OF_HOST_INTERRUPTS
                            : DEFAULT_RATE;
    sampler->period_ns = VMS__SECOND / sampler->rate;
    sampler->kernel_tick_ns = vms__kernel_tick_ns();
    sampler->tick_ns = vms__shortest_tick_ns(recording);
    return VMS_OK;
}

static vms_status prepare_recording(vms_recording *recording) {
    vms_options *options = recording->options;
    vms_status status = recording->under_command ? join_command(recording) : VMS_OK;
    if (status != VMS_OK || (status = choose_features(recording)) != VMS_OK ||
        (status = refuse_lasting_features(recording)) != VMS_OK)
        return status;
    vms_features features = recording->features;
    if (options->alloc_rate == VMS_UNKNOWN)
        options->alloc_rate = vms__min(recording->host.alloc_rate, 1 << 30);
    if (!(features & VMS_RECORD_ALLOC) || options->alloc_rate < 2)
        options->alloc_rate = 0;
    if (options->trace_ring && !options->texts[VMS__OUTPUT])
        return vms__fail(VMS_INVALID, "trace-ring needs an output");
    if (options->rotate_ns && (features & VMS_RECORD_TRACE))
        return vms__fail(VMS_INVALID, "a trace cannot be rotated");
    vms__labels_store(recording, options->texts[VMS__LABELS]);
    if ((features & VMS_RECORD_LIVE) &&
        !vms__live_open(&recording->live, options->alloc_rate, recording->host.flags))
        return vms__fail(VMS_NO_MEMORY, "out of memory");
    status = vms__filter_open(&recording->filter, options, recording->under_command);
    if (status != VMS_OK)
        return status;

    recording->exact_clock =
        (features & VMS_RECORD_TRACE) || (options->exact_clock && (features & VMS_RECORD_CALLS));
    if (recording->exact_clock)
        vms__fast_clock_start(&recording->fast_clock);
    else if (options->exact_clock)
        vms_note(recording, 0, "The exact clock needs calls, so times come from samples.");
    recording->mode = (features & VMS_RECORD_CALLS ? 0 : VMS__MODE_NO_CALLS) |
                      (features & VMS_RECORD_TRACE ? VMS__MODE_TRACING : 0) |
                      (recording->exact_clock ? VMS__MODE_EXACT : 0) |
                      (options->paused ? VMS__MODE_PAUSED : 0);
    if ((status = prepare_sampler(recording)) != VMS_OK || recording->under_command)
        return status;
    vms__sink *sink = &recording->writer.sink;
    sink->run_id = vms__random_id();
    sink->memory_limit = options->trace_limit;
    const char *output = options->texts[VMS__OUTPUT];
    return output ? vms__profile_file_create(output, options->append, &sink->run_id, &sink->outlet)
                  : VMS_OK;
}

/* Under the command, the reason goes into the profile as a note, which the command prints. The VM
 * has nobody else to tell. */
static void report_refusal(vms_recording *recording, vms_status status) {
    char reason[512];
    snprintf(reason, sizeof reason, "%s", vms_error());
    if (recording && recording->writer.sink.outlet) {
        recording->features = 0;
        vms__notes_add_error(&recording->notes, 0, reason);
        vms__writer_begin(recording, 0);
    } else {
        vms__complain(reason);
    }
    if (recording && status == VMS_UNSUPPORTED && is_the_users_command(recording))
        _exit(2);
    vms__fail(status, "%s", reason);
}

static vms_status start_recording(const vms_host *host, const vms_options *options,
                                  bool is_attached, vms_recording **started) {
    if (active_recording)
        return vms__fail(VMS_ALREADY_STARTED, "a recording has already been started");
    vms_recording *recording = new_recording(host, options, is_attached);
    vms_status status =
        recording ? prepare_recording(recording) : vms__fail(VMS_NO_MEMORY, "out of memory");
    if (status != VMS_OK || !recording) {
        if (!options && !is_attached && status != VMS_OFF)
            report_refusal(recording, status);
        vms_release(recording);
        return status;
    }
    vms__exit_watch();
    vms__names_limit(recording->options->max_nodes);
    recording->references++;
    vms__recordings_add(recording);
    vms__pause_signal_start(recording);
    vms__writer_begin(recording, 0);
    vms__service_start(recording);
    if (recording->is_sampled)
        vms__interrupts_prepare(recording);
    set_active(recording);
    *started = recording;
    return VMS_OK;
}

vms_status vms__start(int abi, const vms_host *host, const vms_options *options,
                      vms_recording **recording) {
    VMS__KEEP_ERRNO;
    if (abi != VMS_ABI)
        return vms__fail(VMS_WRONG_ABI, "the VM was built for vmscope ABI %d, and this is ABI %d",
                         abi, VMS_ABI);
    if (!host || host->size < offsetof(vms_host, defaults))
        return vms__fail(VMS_INVALID, "vms_start needs a vms_host with its size set");
    bool is_attached = !options && vms_attach_is_wanted();
    /* The environment names files to write, so a set-user-id program must not follow it. */
    if (!options && !is_attached && !secure_getenv("VMSCOPE_RUN"))
        return vms__fail(VMS_OFF, "this process is not under vmscope run");
    /* First, because the recorder's own threads make some of the calls that this redirects. It
     * cannot be undone, and an attached process is to be left as it was. */
    if (!is_attached && (!options || (host->flags & (VMS_HOST_INJECTED | VMS_HOST_GUEST))))
        vms__endings_watch();
    vms__masking_lock(&vms__control_lock);
    vms_status status = start_recording(host, options, is_attached, recording);
    if (is_attached)
        vms__attachment_started(status);
    vms__masking_unlock(&vms__control_lock);
    return status;
}

vms_status vms__recording_stop(vms_recording *recording) {
    vms_blocks_stop(recording);
    vms__service_stop(recording);
    vms__pause_signal_stop(recording);
    /* A child that never reached a probe has no stream, and leaves none. */
    bool has_stream = !(VMS__PEEK(recording->mode) & VMS__MODE_FORKED);
    if (has_stream)
        vms__calibrate_probes(recording);
    pthread_mutex_lock(&recording->roster);
    for (vms_thread *thread = recording->threads; thread; thread = thread->next)
        vms__interrupts_stop(thread);
    vms__settle_all(recording, false);
    vms__waits_settle(recording);
    for (vms_thread *thread = recording->threads; thread; thread = thread->next)
        if (vms__thread_is_sampled(thread))
            vms__name_samples(thread, VMS__NAME_FINALLY);
    vms__recording_set_mode(recording, VMS__MODE_STOPPED, true);
    /* A thread may have been bound again meanwhile. */
    for (vms_thread *thread = recording->threads; thread; thread = thread->next)
        vms__interrupts_stop(thread);
    pthread_mutex_unlock(&recording->roster);
    if (has_stream)
        vms__census_now(&recording->live, VMS__CENSUS_EXIT);
    vms_status status = has_stream ? vms__writer_end(recording) : VMS_OK;
    if (!has_stream)
        vms__sites_end();
    vms__spin_lock(&recording->live.lock);
    vms__live_close(&recording->live);
    vms__spin_unlock(&recording->live.lock);
    vms__exit_set_stream(false);
    if (recording->is_attached)
        vms__attachment_end();
    set_active(NULL);
    return status;
}

vms_status vms_stop(vms_recording *recording) {
    VMS__KEEP_ERRNO;
    if (!recording)
        return vms__recording_check(NULL);
    vms__masking_lock(&vms__control_lock);
    bool was_active = recording == active_recording;
    vms_status status = was_active ? vms__recording_stop(recording)
                                   : vms__fail(VMS_STOPPED, "the recording has already stopped");
    vms__masking_unlock(&vms__control_lock);
    if (was_active)
        vms_release(recording);
    return status;
}
