/* Starts and stops the recording for `vmscope attach`, from a thread that runs no Lua. */
#include "../common/naps.h"
#include "direct_hook.h"
#include "hooks.h"
#include "host.h"
#include "joining.h"
#include "resumes.h"
#include "roster.h"
#include "runners.h"
#include "trial.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <vmscope/attach.h>

enum { HOLDERS_WAIT_MS = 1000 };

/* `start` and `stop` take turns with this. */
static vml_group *group;
static bool is_running(int os_thread) {
    char path[64], text[128] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", os_thread);
    FILE *file = fopen(path, "re");
    if (file) {
        (void)!fgets(text, sizeof text, file);
        fclose(file);
    }
    return strstr(text, ") R ");
}

/* Lua code that neither allocates nor is resumed can only be found by a sample. */
static void watch_running_threads(void) {
    vml_runners_watch(group->recording, getpid());
    DIR *tasks = opendir("/proc/self/task");
    for (const struct dirent *task; tasks && (task = readdir(tasks));) {
        int os_thread = (int)strtol(task->d_name, NULL, 10);
        if (os_thread && os_thread != gettid() && is_running(os_thread))
            vml_runners_watch(group->recording, os_thread);
    }
    if (tasks)
        closedir(tasks);
}

/* The baits come before the recording, so that no call is missed once the command has said that it
 * is attached. */
static const char *start(void) {
    vml_trial_run();
    if (!vml_facts.direct)
        return "its Lua is built in a way that hides the states that already exist. Start it with "
               "'vmscope run' instead";
    vml_own_hooks_init();
    vml_resumes_watch();
    bool is_whole = vml_joining_begin();
    if (vml_host_hold(&group) != VMS_OK) {
        vml_joining_end();
        return vms_error();
    }
    watch_running_threads();
    if (!is_whole && vms_records(group->recording, VMS_RECORD_CALLS | VMS_RECORD_ALLOC))
        vms_note(group->recording, 0,
                 "Only part of this large heap was searched for Lua states. One that lies in the "
                 "rest is counted from when a sample first finds it running.");
    return NULL;
}

static void dismiss_states(void) {
    group->is_dismissed = true;
    size_t slot = 0;
    vml_roster_begin_visit();
    for (vml_state *state; (state = vml_roster_next(&slot));)
        if (state->ticks)
            vml_hooks_summon(state);
    vml_roster_end_visit();
}

/* A state finds what holds its objects as it leaves. */
static void await_holders(void) {
    vms_pause(group->recording);
    for (int waits = 0; waits < HOLDERS_WAIT_MS && vml_host_count_states(group); waits++)
        nap_ns(NAP_MILLISECOND);
    if (vml_host_count_states(group))
        vms_note(group->recording, VMS_RECORD_LIVE,
                 "A Lua state was idle when the recording ended, so what holds its objects is "
                 "unavailable.");
}

static void stop(void) {
    vml_joining_end();
    if (!group)
        return;
    dismiss_states();
    if (!vml_joining_has_adopted())
        vms_note(group->recording, 0,
                 "No Lua code ran while vmscope was attached. 'vmscope dump' shows where a program "
                 "waits.");
    if (vms_setting_of(group->recording, VMS_SETTING_HOLDERS))
        await_holders();
    vms_stop(group->recording);
    vml_host_leave(group, false);
    group = NULL;
}

VMS_EXPORT vms_attach_entry vmscope_attach;

void vmscope_attach(const vms_channel *channel) { vms_attach_serve(channel, start, stop); }
