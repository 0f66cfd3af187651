#include "control.h"

#include "buffers.h"
#include "cache.h"
#include "calls.h"
#include "chores.h"
#include "collections.h"
#include "fibers.h"
#include "frameworks.h"
#include "global_lock.h"
#include "headroom.h"
#include "holders.h"
#include "jit.h"
#include "libraries.h"
#include "lifecycle.h"
#include "locks.h"
#include "naming.h"
#include "objects.h"
#include "overflow.h"
#include "place.h"
#include "regions.h"
#include "trace.h"
#include "types.h"
#include "walk.h"

#include <pthread.h>
#include <ruby/vm.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#define HOOKED_FEATURES (VMS_RECORD_CALLS | VMS_RECORD_TYPES | VMS_RECORD_ALLOC | VMS_RECORD_GC)

static atomic_bool is_resting; /* The recording is paused, and the hooks are off. */

/* Once there are live objects, their frees and the collections that age them must be seen. Samples
 * see the collector for themselves, and its hooks slow every allocation down. */
static void update_heap_hooks(bool wanted) {
    if (!wanted) {
        objects_rest();
        if (!session_records(VMS_RECORD_LIVE))
            collections_stop();
        return;
    }
    if (session_records(VMS_RECORD_GC | VMS_RECORD_LIVE | VMS_RECORD_CALLS) &&
        !collections_watched())
        collections_start();
    if (session_records(VMS_RECORD_ALLOC))
        objects_start();
}

static void update_call_hooks(bool wanted) {
    bool calls = wanted && session_records(VMS_RECORD_CALLS), is_new = calls && !calls_enabled();
    vms_thread *working = is_new ? threads_recorded() : NULL;
    vms_span_begin(working, VMS_FN_PROFILER);
    types_enable(wanted && session_records(VMS_RECORD_TYPES));
    calls_enable(calls);
    vms_span_end(working, VMS_FN_PROFILER);
    if (is_new)
        calls_catch_up();
    trace_enable(wanted && session_records(VMS_RECORD_TRACE));
}

static void follow_pause(void) {
    bool rests = vms_is_paused(session.recording);
    if (rests != is_resting) {
        vms_span_begin(threads_recorded(), VMS_FN_PROFILER);
        update_heap_hooks(!rests);
        vms_span_end(threads_recorded(), VMS_FN_PROFILER);
    }
    is_resting = rests;
    update_call_hooks(!rests);
}

static void perform(unsigned chores) {
    if (!session.features)
        return;
    if (chores & CHORE_FORKED) {
        threads_after_fork();
        naming_after_fork();
        jit_skip();
        vms_service_start(session.recording);
    }
    if (chores & CHORE_HOOKS)
        follow_pause();
    if (chores & CHORE_NAMES)
        naming_catch_up();
    libraries_report();
    types_report_losses();
    regions_report_losses();
    if (chores & CHORE_THREADS)
        threads_end_the_dead();
    if (chores & CHORE_NEW_JIT)
        session.zjit = strcmp(jit_name(), "ZJIT") == 0;
    if (chores & CHORE_JIT)
        jit_report();
    if (chores & CHORE_SIZES)
        objects_measure();
    if (chores & CHORE_BUFFER)
        buffers_confirm_any();
    if (chores & CHORE_HOLDERS)
        holders_find();
}

void control_catch_up(void) { perform(CHORE_NAMES | CHORE_THREADS | CHORE_JIT | CHORE_BUFFER); }

void control_resumed(void) { perform(CHORE_HOOKS); }

static unsigned chores_for_pausing(void) {
    return session_records(HOOKED_FEATURES) ? CHORE_HOOKS : 0;
}

/* A program's own pause keeps the hooks until the next update of the file. It is often short, and
 * adding a hook makes Ruby walk its whole heap. */
static void on_pause(void *unused, bool paused) {
    (void)unused, (void)paused;
    if (!ruby_native_thread_p())
        chores_request_from_outside(chores_for_pausing());
}

/* Each job costs compiled code one exit to the interpreter, so none is asked for without need. */
static void on_flush(void *unused) {
    (void)unused;
    if (session_records(VMS_RECORD_JIT) && session.has_jit)
        chores_request_unhurried(CHORE_JIT);
    bool is_behind = vms_is_paused(session.recording) != is_resting;
    chores_request_from_outside((is_behind ? chores_for_pausing() : 0) |
                                (vms_holders_due(session.recording) ? CHORE_HOLDERS : 0));
}

static void on_fork_in_child(void) {
    cache_reset_lock();
    if (session.features)
        chores_request(CHORE_FORKED);
}

static void at_exit(VALUE unused) {
    (void)unused;
    bool under_command = vms_setting_of(session.recording, VMS_SETTING_UNDER_COMMAND);
    if (session.features && control_stop() != VMS_OK && !under_command)
        fprintf(stderr, "vmscope: %s\n", vms_error());
}

static void prepare_for_collection(const void *unused) {
    (void)unused;
    buffers_before_collection();
    naming_before_collection();
    cache_forget_mortal_objects(collections_is_full());
    place_forget_lines();
    for (const thread *state = threads_all; state; state = state->next)
        place_pin_frames(thread_context(state));
}

static void mark(void *unused) {
    if (rb_during_gc())
        headroom_call(prepare_for_collection, unused);
    threads_mark();
    for (const thread *state = threads_all; state; state = state->next)
        fibers_mark(state);
}

static void compact(void *unused) {
    (void)unused;
    objects_follow_moves();
}

/* Ruby frees its stack for signals and leaves it in place, and may then end itself by a signal. The
 * recorder's handler for that would run on freed memory. */
static void leave_signal_stack(ruby_vm_t *unused) {
    (void)unused;
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

static void after_thread_begin(thread *state) { global_lock_watch(state, true); }

static void before_thread_end(thread *state) {
    global_lock_watch(state, false);
    calls_forget(state);
    naming_catch_up();
    buffers_confirm_any();
}

static const thread_listener parts_of_a_thread = {.after_begin = after_thread_begin,
                                                  .before_end = before_thread_end,
                                                  .after_end = fibers_forget_thread,
                                                  .before_free = calls_forget};

void control_init(void) {
    /* With no write barrier, this is marked in every collection, and again as marking ends. */
    static const rb_data_type_t root = {.wrap_struct_name = "vmscope",
                                        .function = {.dmark = mark, .dcompact = compact}};
    session_note_main_ractor();
    threads_init(&parts_of_a_thread);
    place_init(calls_synchronise);
    collections_init(objects_freed_bytes);
    rb_gc_register_mark_object(TypedData_Wrap_Struct(0, &root, &session));
    naming_init();
    walk_init();
    chores_init(perform);
    pthread_atfork(NULL, NULL, on_fork_in_child);
    rb_set_end_proc(at_exit, Qnil);
    ruby_vm_at_exit(leave_signal_stack);
}

/* Before 3.3, any hook of the collector sends every allocation the slow way, and no JIT can be
 * enabled later. Waits for locks need wrapped methods, and samples show them anyway. */
static vms_features default_features(bool has_jit) {
    if (RUBY_SINCE(3, 3))
        return VMS_RECORD_SAMPLES | VMS_RECORD_GC | VMS_RECORD_JIT;
    return VMS_RECORD_SAMPLES | (has_jit ? VMS_RECORD_JIT : 0);
}

/* Ruby never takes the instructions for call events out again, and its JITs cannot compile them. */
static vms_features lasting_features(bool has_jit) {
    return has_jit ? VMS_RECORD_CALLS | VMS_RECORD_TYPES : 0;
}

static vms_status start_recorder(const vms_options *options, const char *jit,
                                 vms_recording **recording) {
    char runtime[64];
    VALUE version = rb_const_get(rb_cObject, rb_intern("RUBY_VERSION"));
    snprintf(runtime, sizeof runtime, "Ruby %s%s%s", StringValueCStr(version), *jit ? " +" : "",
             jit);
    vms_host host = {.size = sizeof host,
                     .runtime = runtime,
                     .supported = VMS_RECORD_ALL,
                     .defaults = default_features(*jit),
                     .flags = VMS_HOST_TIERS | VMS_HOST_CALLS_DISTORT |
                              (options ? VMS_HOST_GUEST : VMS_HOST_INJECTED),
                     .on_pause = on_pause,
                     .on_flush = on_flush,
                     .walk_stack = walk_stack,
                     .name_stack = naming_name_stack,
                     .interpreter_address = (uintptr_t)rb_yield,
                     .frame_size = sizeof(walked_frame),
                     .global_lock_holder = global_lock_holder,
                     .lasting = lasting_features(*jit)};
    return vms_start(&host, options, recording);
}

vms_status control_start(const vms_options *options) {
    vms_recording *recording;
    const char *jit = jit_name();
    vms_status status = start_recorder(options, jit, &recording);
    if (status != VMS_OK)
        return status;
    vms_recording *previous = session.recording;
    cache_lock();
    session = (session_state){.recording = recording,
                              .lasting = lasting_features(*jit),
                              .has_jit = *jit,
                              .zjit = strcmp(jit, "ZJIT") == 0,
                              .features = vms_setting_of(recording, VMS_SETTING_FEATURES)};
    cache_unlock();
    vms_release(previous);
    overflow_watch();
    global_lock_start();
    session_ask("started");
    jit_skip();
    libraries_start();
    threads_start();
    vms_span_begin(threads_recorded(), VMS_FN_PROFILER);
    is_resting = vms_is_paused(recording);
    update_heap_hooks(!is_resting);
    lifecycle_watch((lifecycle_actions){.catch_up = control_catch_up, .stop = control_stop});
    fibers_start();
    frameworks_watch();
    if (session_records(VMS_RECORD_LOCKS))
        locks_watch();
    vms_span_end(threads_recorded(), VMS_FN_PROFILER);
    session.booting = options || vms_attach_is_wanted() ? NULL : vm_current_context();
    perform(CHORE_HOOKS);
    session.booting = NULL;
    return VMS_OK;
}

vms_status control_stop(void) {
    if (!session.features)
        return vms_stop(session.recording);
    if (chores_pending(CHORE_FORKED))
        perform(CHORE_FORKED);
    update_call_hooks(false);
    control_catch_up();
    session_ask("stopping");
    /* The last census needs a collection, which is not the program's and is not counted. */
    if (session_records(VMS_RECORD_LIVE)) {
        collections_stop();
        vms_span_begin(threads_recorded(), VMS_FN_PROFILER);
        objects_prepare_census();
        /* Finalisers have run, and so may another thread that stopped the recording. */
        if (!session.features)
            return vms_stop(session.recording);
    }
    objects_stop();
    collections_stop();
    global_lock_stop();
    threads_stop();
    fibers_stop();
    types_forget();
    session.features = 0;
    return vms_stop(session.recording);
}
