#include "pauses.h"

#include <pthread.h>
#include <stdatomic.h>

#include "detour.h"
#include "generators.h"
#include "hooks.h"
#include "memory.h"
#include "own_work.h"
#include "session.h"
#include "stack.h"
#include "throws.h"
#include "visits.h"

enum { MOST_MILLISECONDS_FOR_A_STATE = 200 };

static _Atomic unsigned announcements; /* Those that the visiting thread has yet to follow. */
static _Atomic bool is_making_state;

/* False while the recording starts or stops. Both run Python code, which lets other threads in. */
static _Atomic bool is_following;

/* Only a hook can take the saved stack of a generator off the thread again. */
static bool should_rest(void) {
    return recording(VMS_RECORD_CALLS | VMS_RECORD_TYPES | VMS_RECORD_ALLOC) &&
           vms_hooks_may_rest(session.recording) && !generators_any_saved() &&
           !detour_frames.entered_early;
}

static void catch_up_threads(void) {
    world_stop();
    for (PyThreadState *state = PyInterpreterState_ThreadHead(session.interpreter); state;
         state = PyThreadState_Next(state)) {
        py_thread *thread = threads_find(state);
        if (thread)
            stack_catch_up(thread);
    }
    world_resume();
}

static void set_resting(bool rests) {
    if (!is_following || rests == session.is_resting)
        return;
    newest_report();
    if (rests)
        memory_rest();
    own_work work = own_work_begin();
    session.wakes += !rests;
    session.is_resting = rests;
    hooks_follow_rest();
    own_work_end(work);
    if (rests)
        return;
    if (recording(VMS_RECORD_CALLS))
        catch_up_threads();
    memory_wake();
}

static void follow_recording(void) {
    world_begin_change();
    set_resting(should_rest());
    world_end_change();
}

void pauses_start(bool rests) {
    is_following = true;
    set_resting(rests);
    follow_recording();
}

vms_status pauses_pause(void) {
    newest_report();
    vms_status status = vms_pause(session.recording);
    follow_recording();
    return status;
}

/* The hooks come first, so that no thread's calls are missed. */
vms_status pauses_resume(void) {
    world_begin_change();
    set_resting(false);
    newest_report();
    vms_status status = vms_resume(session.recording);
    world_end_change();
    return status;
}

/* A pending call would wait for the main thread, which may be blocked while others work. */
static void *visit(void *unused) {
    vms_blocks_mute();
    for (unsigned seen = announcements; seen;
         seen = atomic_fetch_sub(&announcements, seen) - seen) {
        is_making_state = true;
        PyThreadState *state = is_following ? visits_prepare(VISITOR_FOR_PAUSES) : NULL;
        is_making_state = false;
        if (!state)
            continue;
        PyEval_RestoreThread(state);
        follow_recording();
        visits_leave(state);
    }
    return unused;
}

static void forget_visitor(void) {
    announcements = 0;
    is_making_state = false;
}

static void follow_forks(void) { pthread_atfork(NULL, NULL, forget_visitor); }

/* The new thread inherits a mask that blocks every signal. */
void pauses_announce(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_t visitor;
    pthread_once(&once, follow_forks);
    if (!is_following || (!announcements && should_rest() == session.is_resting) ||
        atomic_fetch_add(&announcements, 1))
        return;
    vms_blocks_mute();
    if (pthread_create(&visitor, NULL, visit, NULL))
        announcements = 0;
    else
        pthread_detach(visitor);
    vms_blocks_unmute();
}

void pauses_stop(void) { is_following = false; }

/* Python knows how to deal with a thread that has a state when it ends, but no state may be made
 * while it does. */
void pauses_end(void) {
    session.is_resting = false;
    session.wakes = 0;
    for (int waited = 0; is_making_state && waited < MOST_MILLISECONDS_FOR_A_STATE; waited++)
        nanosleep(&(struct timespec){0, 1000000}, NULL);
}
