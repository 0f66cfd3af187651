/* While there is a recording, its writer thread watches for the command to go. A separate thread
 * for that would be missing in forked children, and some runtimes warn of extra threads when they
 * fork. */
#include "record/session/attachment.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "os/errno_guard.h"
#include "os/own_memory.h"
#include "record/output/relay.h"
#include "record/output/writer.h"
#include "record/session/service.h"

enum { COMMAND_CHECK_NS = 50 * VMS__MILLISECOND, MOST_WAITS_FOR_AN_END = 2000 };

typedef enum attachment_stage {
    ATTACHMENT_NONE,
    ATTACHMENT_AWAITED, /* The adapter has yet to call vms_start. */
    ATTACHMENT_REFUSED, /* vms_start has failed. */
    ATTACHMENT_RECORDED
} attachment_stage;

/* Changed under the control lock, and never while a writer runs that belongs to it. */
static struct {
    attachment_stage stage; /* Also read without the lock. */
    vms__file to_command, from_command;
    const char *options; /* Lasts while the recording is awaited. */
    int starter;         /* The OS thread that awaits it. */
    void (*stop)(void);
    pid_t starting_in;    /* The process in which `start` is running, or 0. Needs no lock. */
    pid_t stopping_in;    /* The same for `stop`. */
    bool stop_was_called; /* This and the next are the writer's. */
    bool is_switched;
} attachment;

/* A program that closes the descriptor has cut the command off. */
static bool command_has_gone(void) {
    struct pollfd end = {.fd = attachment.from_command.descriptor};
    return !vms__file_is_ours(&attachment.from_command) || poll(&end, 1, 0) > 0;
}

static void close_pipe(vms__file *pipe) {
    if (vms__file_is_ours(pipe))
        close(pipe->descriptor);
}

void vms__attachment_end(void) {
    close_pipe(&attachment.to_command);
    close_pipe(&attachment.from_command);
    VMS__PUBLISH(attachment.stage, ATTACHMENT_NONE);
}

bool vms_attach_is_wanted(void) {
    VMS__KEEP_ERRNO;
    attachment_stage stage = VMS__ACQUIRE(attachment.stage);
    return stage != ATTACHMENT_NONE && stage != ATTACHMENT_REFUSED && !command_has_gone();
}

vms_status vms__attachment_join(vms_recording *recording) {
    if (attachment.stage != ATTACHMENT_AWAITED)
        return vms__fail(VMS_OFF, "vmscope attach has gone");
    recording->service.starter =
        (vms__own_thread){.os_thread = attachment.starter, .is_counted = true};
    vms__sink *sink = &recording->writer.sink;
    sink->complained = true; /* Standard error is the program's own. */
    vms_status status = VMS_OK;
    for (const char *name = attachment.options; *name && status == VMS_OK;) {
        const char *value = name + strlen(name) + 1;
        if (strcmp(name, "run") == 0)
            sink->run_id = strtoull(value, NULL, 16);
        else
            status = vms_options_set(recording->options, name, value);
        name = value + strlen(value) + 1;
    }
    const char *profile = recording->options->texts[VMS__OUTPUT];
    if (status != VMS_OK)
        return status;
    return vms__relay_open(&attachment.to_command, profile ? profile : "", &sink->outlet);
}

void vms__attachment_started(vms_status status) {
    if (attachment.stage != ATTACHMENT_AWAITED)
        return;
    if (status != VMS_OK)
        vms__relay_refuse(&attachment.to_command, vms_error());
    VMS__PUBLISH(attachment.stage, status == VMS_OK ? ATTACHMENT_RECORDED : ATTACHMENT_REFUSED);
}

static void *call_stop(void *unused) {
    pthread_detach(pthread_self());
    vms_recording *recording = vms_active();
    if (recording)
        vms__own_thread_begin(recording, &recording->service.stopper);
    attachment.stop();
    if (recording)
        vms__own_thread_end(recording, &recording->service.stopper);
    vms_release(recording);
    VMS__PUBLISH(attachment.stopping_in, 0);
    return unused;
}

/* The command sends a byte for each pause and resume. None is ever read, so that all the processes
 * that share the pipe can count them. */
static void follow_switches(vms_recording *recording) {
    int switches = 0;
    if (ioctl(attachment.from_command.descriptor, FIONREAD, &switches) != 0 ||
        switches % 2 == attachment.is_switched)
        return;
    pthread_mutex_lock(&recording->service.callbacks);
    (switches % 2 == (int)recording->options->paused ? vms_resume : vms_pause)(recording);
    pthread_mutex_unlock(&recording->service.callbacks);
    attachment.is_switched = switches % 2;
}

uint64_t vms__attachment_follow(vms_recording *recording) {
    if (!recording->is_attached || attachment.stop_was_called)
        return UINT64_MAX;
    if (VMS__ACQUIRE(attachment.starting_in) == getpid())
        return vms_now_ns() + COMMAND_CHECK_NS;
    if (command_has_gone()) {
        /* The VM may be slow to let the adapter stop, and the command does not wait for ever. */
        vms__writer_update(recording);
        VMS__PUBLISH(attachment.stopping_in, getpid());
        pthread_t thread;
        attachment.stop_was_called = vms__spawn(&thread, call_stop, NULL);
    } else {
        follow_switches(recording);
    }
    return vms_now_ns() + COMMAND_CHECK_NS;
}

/* A child has neither the thread that awaits a recording, nor one that is stopping it. */
static void review_attachment_in_child(void) {
    VMS__KEEP_ERRNO;
    attachment.stop_was_called = false;
    vms_recording *recording = vms__active_recording();
    if (attachment.stage != ATTACHMENT_NONE && !(recording && recording->is_attached))
        vms__attachment_end();
}

static void watch_attachment_forks(void) { pthread_atfork(NULL, NULL, review_attachment_in_child); }

/* The last command may have been killed a moment ago. A forked child that has been idle since then
 * has no writer to notice that. */
static void await_last_attachment(void) {
    for (unsigned waits = 0; waits < MOST_WAITS_FOR_AN_END && !vms_attach_is_wanted(); waits++) {
        if (VMS__ACQUIRE(attachment.stage) == ATTACHMENT_NONE &&
            VMS__ACQUIRE(attachment.stopping_in) != getpid())
            return;
        vms_recording *recording = vms_active();
        vms__recording_ready(recording);
        vms_release(recording);
        vms__nap(VMS__MILLISECOND);
    }
}

/* Gives NULL, or why not. */
static const char *open_attachment(const vms_channel *channel, void (*stop)(void)) {
    /* An attach whose command has gone already must not stand in the way of the next. */
    if (poll(&(struct pollfd){.fd = channel->from_command}, 1, 0) > 0)
        return "the command has gone";
    if (attachment.stage != ATTACHMENT_NONE || VMS__ACQUIRE(attachment.stopping_in) == getpid())
        return vms_attach_is_wanted() ? "another vmscope attach is recording it"
                                      : "its runtime has not yet let the last recording end";
    if (vms__active_recording())
        return "it is being recorded already";
    vms__file_adopt(&attachment.to_command, channel->to_command);
    vms__file_adopt(&attachment.from_command, channel->from_command);
    attachment.options = channel->options;
    attachment.starter = vms__os_thread();
    attachment.stop = stop;
    VMS__PUBLISH(attachment.starting_in, getpid());
    attachment.stop_was_called = attachment.is_switched = false;
    VMS__PUBLISH(attachment.stage, ATTACHMENT_AWAITED);
    return NULL;
}

static void turn_away(const vms_channel *channel, const char *reason) {
    vms__file pipe = {0};
    vms__file_adopt(&pipe, channel->to_command);
    vms__relay_refuse(&pipe, reason);
    close(channel->to_command);
    close(channel->from_command);
}

void vms_attach_serve(const vms_channel *channel, const char *(*start)(void), void (*stop)(void)) {
    VMS__KEEP_ERRNO;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_attachment_forks);
    vms__muted++; /* The thread stays muted: it is the loader's, and ends after this. */
    await_last_attachment();
    vms__masking_lock(&vms__control_lock);
    const char *refusal = open_attachment(channel, stop);
    vms__masking_unlock(&vms__control_lock);
    if (refusal) {
        turn_away(channel, refusal);
        return;
    }
    refusal = start();
    VMS__PUBLISH(attachment.starting_in, 0);
    while (!refusal && VMS__ACQUIRE(attachment.stage) == ATTACHMENT_AWAITED && !command_has_gone())
        vms__nap(5 * VMS__MILLISECOND);

    vms__masking_lock(&vms__control_lock);
    bool never_began =
        attachment.options == channel->options &&
        (attachment.stage == ATTACHMENT_AWAITED || attachment.stage == ATTACHMENT_REFUSED);
    if (never_began && refusal)
        vms__relay_refuse(&attachment.to_command, refusal);
    if (never_began && !refusal)
        VMS__PUBLISH(attachment.stopping_in, getpid());
    if (never_began)
        vms__attachment_end();
    vms_recording *recording = vms__active_recording();
    if (recording && recording->service.starter.os_thread == vms__os_thread()) {
        vms__own_thread_end(recording, &recording->service.starter);
        vms__relay_say_ready(&attachment.to_command);
    }
    vms__masking_unlock(&vms__control_lock);
    if (never_began && !refusal) {
        stop();
        VMS__PUBLISH(attachment.stopping_in, 0);
    }
}
