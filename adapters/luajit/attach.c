#include "attach.h"

#include "arrival.h"
#include "builtins.h"
#include "calibration.h"
#include "doorbell.h"
#include "entries.h"
#include "pauses.h"
#include "recording.h"
#include "session.h"
#include "sightings.h"
#include "state.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

/* A state that leaves in time hands over what it holds back. An idle one leaves when it wakes. */
enum { MOST_MILLISECONDS_FOR_LEAVING = 100, MOST_MILLISECONDS_FOR_OPENING = 1000 };

static const vml_start request = {
    .thread_name = "main", .adopted = true, .guest = true, .may_join = true};
static _Atomic(vms_recording *) attached;
static atomic_int opened_in; /* The process. */
static atomic_bool is_opening;

static void wait_a_millisecond(void) { nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL); }

/* The command says that it records as soon as the recording has started, so doorbells are rung
 * before that. A child that was forked meanwhile has no recording to wait for. */
static bool await_opening(void) {
    if (is_opening && opened_in != getpid())
        vmj_attach_is_on = is_opening = false;
    for (int waited = 0; is_opening && waited < MOST_MILLISECONDS_FOR_OPENING; waited++)
        wait_a_millisecond();
    return !is_opening;
}

static int leave_and_join(lua_State *L) {
    vmj_state *state = vmj_state_of(L);
    if (state && state->is_attached && state->recording != attached) {
        bool watched_builtins = state->watches_builtins;
        vml_session_end_attach(L);
        if (watched_builtins)
            vmj_builtins_restore(L);
    }
    if ((state = vmj_state_of(L)))
        vmj_pauses_follow(state, L, vms_hooks_may_rest(state->recording));
    if (!await_opening()) {
        vmj_doorbell_ring(vmj_coroutine_of(L)->global);
    } else if (vmj_attach_is_on && !vmj_state_of(L)) {
        vml_session_for_attach(L);
        if (vml_session_start(L, &request) != VMS_OK) {
            vml_session_end_attach(L);
            return 0;
        }
        state = vmj_state_of(L);
        state->is_attached = true;
        /* The recording may have ended meanwhile, with no word to this state. */
        if (state->recording != attached && !vmj_attach_is_on)
            return leave_and_join(L);
    }
    return 0;
}

static void arrive(lua_State *L) {
    vmj_doorbell_answer(L);
    if (vmj_is_calibrating())
        return;
    vmj_state *state = vmj_state_of(L);
    if (state)
        state->is_due = false;
    int saved_errno = errno;
    if (lua_cpcall(L, leave_and_join, NULL) != 0)
        lua_pop(L, 1);
    errno = saved_errno;
}

void vmj_attach_init(void) {
    vmj_namer_hide(leave_and_join);
    vmj_arrival_listen(arrive);
}

static const char *start(void) {
    vmj_attach_init();
    if (!vmj_runtime_inspect(NULL))
        return "its LuaJIT is not a build for x86-64 with 64-bit references, or may not call "
               "process_vm_readv";
    vmj_entries_watch();
    vmj_entries_watch_closes();
    vmj_sightings_find();
    opened_in = getpid();
    is_opening = true;
    vmj_attach_is_on = true;
    vmj_sightings_ring();
    vms_recording *recording;
    bool has_started = vmj_recording_hold(&request, &recording) == VMS_OK;
    if (has_started)
        vmj_sightings_sample(recording);
    else
        vmj_sightings_stop(NULL);
    attached = recording;
    vmj_attach_is_on = has_started;
    is_opening = false;
    return has_started ? NULL : vms_error();
}

static void call_away(vmj_state *state, void *remaining) {
    if (!state->is_attached)
        return;
    ++*(size_t *)remaining;
    state->is_due = true;
    vmj_doorbell_ring(state->global);
}

static void stop(void) {
    vmj_attach_is_on = false;
    vms_recording *recording = atomic_exchange(&attached, NULL);
    vmj_recording_begin_to_end();
    vmj_sightings_stop(recording);
    for (int waited = 0; waited < MOST_MILLISECONDS_FOR_LEAVING; waited++) {
        size_t remaining = 0;
        vmj_states_each(call_away, &remaining);
        if (!remaining)
            break;
        wait_a_millisecond();
    }
    vmj_recording_end(recording);
    vms_release(recording);
}

VMS_EXPORT void vmscope_attach(const vms_channel *channel) {
    vms_attach_serve(channel, start, stop);
}
