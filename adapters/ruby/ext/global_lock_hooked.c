#include "global_lock.h"

#if RUBY_SINCE(3, 3)

#include "chores.h"
#include "headroom.h"
#include "naming.h"
#include "place.h"

#include <ruby/thread.h>
#include <stdatomic.h>
#include <stdlib.h>

static rb_internal_thread_specific_key_t key = -1;
static rb_internal_thread_event_hook_t *hook;
static _Atomic(const thread *) holder;
static atomic_uint turns, holder_id;
static vms_label lock_name;
static bool migrating; /* Under the M:N scheduler, a Ruby thread has no OS thread of its own. */

static void acquired(const void *argument) {
    thread *state = (thread *)argument;
    /* The lock was taken when this thread asked for it, or went to another thread first. */
    uint64_t since_ns = state->contended || state->turns_when_ready != turns ? state->ready_ns : 0;
    state->ready_ns = 0;
    holder = state;
    holder_id = state->id;
    turns++;
    vms_thread_waits(state->recorded, VMS_STATE_RUNNING);
    if (migrating)
        vms_thread_bind(state->recorded, VMS_OS_THREAD_SELF);
    vms_trace_running(state->recorded, true);
    /* Ruby checks for interrupts next, before it returns to compiled code. */
    chores_offer_moment();
    if (!since_ns)
        return;
    /* With Ractors, naming a frame takes the VM's own lock, and the scheduler's is held here. */
    if (!session.ractors && !session_records(VMS_RECORD_CALLS))
        place_next_event(state, thread_context(state));
    vms_lock_wait(state->recorded, lock_name, vms_now_ns() - since_ns);
}

static void releasing(const void *argument) {
    const thread *state = argument;
    holder_id = 0;
    /* If the whole program now hangs, nothing else can name the frames that its samples hold. */
    if (!session.ractors) {
        place_name_frames(thread_context(state));
        naming_before_waiting();
    }
    vms_trace_running(state->recorded, false);
    if (migrating)
        vms_thread_bind(state->recorded, VMS_OS_THREAD_NONE);
}

/* Runs for the threads of every Ractor, and not always on the thread concerned. */
static void on_event(rb_event_flag_t event, const rb_internal_thread_event_data_t *data,
                     void *unused) {
    (void)unused;
    if (event == RUBY_INTERNAL_THREAD_EVENT_STARTED) {
        if (ruby_native_thread_p() && ruby_thread_has_gvl_p())
            threads_note_parent(data->thread);
        return;
    }
    thread *state = rb_internal_thread_specific_get(data->thread, key);
    const thread *expected = state, *other = holder;
    if (!state)
        return;
    if (event == RUBY_INTERNAL_THREAD_EVENT_RESUMED) {
        headroom_call(acquired, state);
    } else if (event == RUBY_INTERNAL_THREAD_EVENT_READY) {
        vms_thread_waits(state->recorded, VMS_STATE_GLOBAL_LOCK);
        if (session_records(VMS_RECORD_LOCKS)) {
            state->contended = other && other != state;
            state->turns_when_ready = turns;
            state->ready_ns = vms_now_ns();
        }
    } else if (atomic_compare_exchange_strong(&holder, &expected, NULL)) {
        headroom_call(releasing, state);
    }
}

void global_lock_start(void) {
    const char *scheduler = getenv("RUBY_MN_THREADS");
    migrating = scheduler && atoi(scheduler) > 0;
    lock_name = vms_label_intern("global VM lock");
    if (key < 0)
        key = rb_internal_thread_specific_key_create();
    rb_event_flag_t events = RUBY_INTERNAL_THREAD_EVENT_STARTED | RUBY_INTERNAL_THREAD_EVENT_READY |
                             RUBY_INTERNAL_THREAD_EVENT_RESUMED |
                             RUBY_INTERNAL_THREAD_EVENT_SUSPENDED;
    hook = rb_internal_thread_add_event_hook(on_event, events, NULL);
}

void global_lock_stop(void) { rb_internal_thread_remove_event_hook(hook); }

void global_lock_watch(thread *state, bool watched) {
    rb_internal_thread_specific_set(state->value, key, watched ? state : NULL);
    if (state->value != rb_thread_current())
        return;
    holder = watched ? state : NULL;
    holder_id = watched ? state->id : 0;
}

void global_lock_handed_over(thread *from, thread *to) { (void)from, (void)to; }

bool global_lock_is_held_by(const thread *state) { return holder == state; }

bool global_lock_is_awaited_by(const thread *state) {
    (void)state;
    return false;
}

uint32_t global_lock_holder(void *unused) {
    (void)unused;
    return holder_id;
}

bool global_lock_borrow(void) { return false; }

void global_lock_give_back(void) {}

#endif
