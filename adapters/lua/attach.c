/* A state's hook is borrowed, to adopt it, in whichever of three places comes first: in its
 * allocator, which is replaced in each state that a search of the heap finds; before a host resumes
 * one of its coroutines; and in a sample of the thread that runs it. One that waits in a C function
 * has it borrowed at once. */
#include "attach.h"

#include "adoption.h"
#include "allocator.h"
#include "borrowing.h"
#include "calls.h"
#include "finder.h"
#include "frames.h"
#include "hooks.h"
#include "host.h"
#include "resumes.h"
#include "roster.h"
#include "runners.h"
#include "trial.h"
#include "walk.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <vmscope/attach.h>

enum { MOST_BAITS = 4096, HOLDERS_WAIT_MS = 1000, STILLNESS_NS = 200000 };

/* A search takes system calls, so one that keeps failing is made rarer. */
enum { EAGER_SEARCHES = 64, RARE_SEARCH = 4096 };
static atomic_uint failed_searches;

static atomic_bool is_on, has_adopted;

/* `start` and `stop` take turns with these. */
static vml_group *group;
static vm_global *baited[MOST_BAITS];
static size_t bait_count;

/* The allocator that `bait` stands in for. A program may have kept a pointer to `bait`, so this
 * never changes. */
static _Atomic(lua_Alloc) real_allocator;

bool vml_attach_is_on(void) { return is_on; }

/* If the state has been closed meanwhile, its memory holds something else and is left as it is, or
 * holds the same and is not in use. */
static bool swap_allocator(vm_global *global, lua_Alloc old, lua_Alloc new) {
    lua_Alloc seen;
    return vms_read(&seen, &global->allocate, sizeof seen) && seen == old &&
           __atomic_compare_exchange_n(&global->allocate, &old, new, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

static void *bait(void *data, void *block, size_t old_bytes, size_t bytes) {
    int saved_errno = errno;
    bool searches =
        bytes && (failed_searches++ < EAGER_SEARCHES || failed_searches % RARE_SEARCH == 0);
    lua_State *L = searches ? vml_find_allocating(bait) : NULL;
    if (L)
        failed_searches = 0;
    if (L && swap_allocator(vm_of(L)->global, bait, real_allocator) && is_on) {
        lua_State *running = vm_error_jump(L) ? vml_walk_to_running_in(vm_of(L)->global) : NULL;
        vml_borrow_hook(L);
        if (running)
            vml_borrow_hook(running);
    }
    errno = saved_errno;
    return real_allocator(data, block, old_bytes, bytes);
}

void vml_attach_adopt(lua_State *L, lua_Debug *event) {
    if (!is_on)
        return;
    swap_allocator(vm_of(L)->global, bait, real_allocator);
    vml_adopt_for_attach(L);
    vml_state *state = vml_state_of(L);
    if (state)
        has_adopted = true;
    if (state && state->calls)
        vml_calls_event(state, L, event);
}

void vml_attach_leave(lua_State *L, lua_Debug *event) {
    vml_disown(L);
    if (!vml_state_of(L))
        vml_attach_adopt(L, event);
}

/* A wait may end with no allocation. A coroutine that changes is running, and is left to its own
 * thread. */
static void arm_if_waiting(vm_global *global) {
    lua_State *L = vml_walk_to_running_in(global);
    vm_thread before, after;
    if (!L || !vms_read(&before, L, sizeof before))
        return;
    nanosleep(&(struct timespec){.tv_nsec = STILLNESS_NS}, NULL);
    if (vms_read(&after, L, sizeof after) && after.error_jump && after.global == global &&
        memcmp((char *)&before, (char *)&after, sizeof after) == 0)
        vml_borrow_hook_remotely(L, &after);
}

static void lay_bait(vm_global *global, const vm_global *copy) {
    arm_if_waiting(global);
    if (copy->allocate == vml_allocate || copy->allocate == bait || bait_count == MOST_BAITS)
        return;
    atomic_compare_exchange_strong(&real_allocator, &(lua_Alloc){NULL}, copy->allocate);
    if (swap_allocator(global, real_allocator, bait))
        baited[bait_count++] = global;
}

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

static void take_baits_back(void) {
    is_on = false;
    while (bait_count)
        swap_allocator(baited[--bait_count], bait, real_allocator);
}

/* The baits come before the recording, so that no call is missed once the command has said that it
 * is attached. */
static const char *start(void) {
    vml_trial_run();
    if (!vml_facts.direct)
        return "its Lua is built in a way that hides the states that already exist. Start it with "
               "'vmscope run' instead";
    has_adopted = false;
    failed_searches = 0;
    is_on = true;
    vml_resumes_watch();
    bool is_whole = vml_find_all(lay_bait);
    if (vml_host_hold(&group) != VMS_OK) {
        take_baits_back();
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
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    if (vml_host_count_states(group))
        vms_note(group->recording, VMS_RECORD_LIVE,
                 "A Lua state was idle when the recording ended, so what holds its objects is "
                 "unavailable.");
}

static void stop(void) {
    take_baits_back();
    if (!group)
        return;
    dismiss_states();
    if (!has_adopted)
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
