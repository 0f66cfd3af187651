#include "session.h"

#include "backlog.h"
#include "calibration.h"
#include "calls.h"
#include "chores.h"
#include "collections.h"
#include "global_lock.h"
#include "lifecycle.h"
#include "locks.h"
#include "objects.h"
#include "samples.h"
#include "trace.h"
#include "types.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

session_state session;

static rb_ractor_local_key_t main_ractor_key;

bool session_in_main_ractor(void) { return rb_ractor_local_storage_ptr(main_ractor_key) != NULL; }

typedef struct own_call {
    VALUE (*body)(VALUE);
    VALUE argument;
} own_call;

static VALUE run_untraced(VALUE pointer) {
    const own_call *call = (const own_call *)pointer;
    return vm_untraced(call->body, call->argument);
}

static VALUE note_failure(VALUE error) {
    VALUE text = rb_sprintf("Part of the profile may be missing, because the Ruby adapter met "
                            "%" PRIsVALUE ": %" PRIsVALUE,
                            rb_obj_class(error), error);
    vms_note(session.recording, 0, StringValueCStr(text));
    return Qnil;
}

VALUE session_run(VALUE (*body)(VALUE), VALUE argument) {
    const vm_context *nested = session.own_work;
    session.own_work = vm_current_context();
    VALUE failure;
    VALUE result = vm_uninterrupted(run_untraced, (VALUE) & (own_call){body, argument}, &failure);
    if (result == Qundef)
        vm_uninterrupted(run_untraced, (VALUE) & (own_call){note_failure, failure}, &failure);
    session.own_work = nested;
    return result;
}

static VALUE call_runtime(VALUE method) {
    return rb_funcall(rb_path2class("VMScope::Runtime"), rb_intern((const char *)method), 0);
}

VALUE session_ask(const char *method) { return session_run(call_runtime, (VALUE)method); }

/* A short pause keeps the hooks, since adding one makes Ruby walk its whole heap. */
static void update_hooks(bool wanted) {
    bool calls = wanted && session_records(VMS_RECORD_CALLS);
    vms_thread *working = calls && !calls_enabled() ? threads_probe() : NULL;
    vms_span_begin(working, VMS_FN_PROFILER);
    if (calls)
        calibration_prepare();
    types_enable(wanted && session_records(VMS_RECORD_TYPES));
    calls_enable(calls);
    vms_span_end(working, VMS_FN_PROFILER);
    trace_enable(wanted && session_records(VMS_RECORD_TRACE));
}

static void perform(unsigned chores) {
    if (!session.features)
        return;
    if (chores & CHORE_FORKED) {
        cache_lock();
        backlog_drop(NULL);
        cache_unlock();
        threads_after_fork();
        session_ask("forked");
        vms_service_start(session.recording);
    }
    if (chores & CHORE_HOOKS)
        update_hooks(!vms_is_paused(session.recording));
    if (chores & CHORE_SAMPLES)
        backlog_drain();
    if (chores & CHORE_THREADS)
        threads_end_the_dead();
    if (chores & CHORE_JIT)
        session_ask("report_jit");
    if (chores & CHORE_SIZES)
        objects_measure();
    if (chores & CHORE_CALIBRATE)
        calibration_run();
}

void session_catch_up(void) {
    perform(CHORE_SAMPLES | CHORE_THREADS | (session_records(VMS_RECORD_JIT) ? CHORE_JIT : 0));
}

void session_resumed(void) { perform(CHORE_HOOKS); }

/* Ruby writes to the running fiber when it is asked for a job. The lock keeps that from being freed
 * meanwhile. */
static void request_from_outside(unsigned chores) {
    cache_lock();
    chores_request(chores);
    cache_unlock();
}

static void on_tick(void *unused, vms_thread *probe, vms_duration elapsed) {
    (void)unused;
    thread *state = vms_thread_data(probe);
    if (!state || chores_pending(CHORE_FORKED))
        return;
    cache_lock();
    samples_tick(state, probe, elapsed);
    bool calibrate = elapsed.cpu_ns && vms_calibration_due(probe);
    chores_request((backlog_is_due() ? CHORE_SAMPLES : 0) | (calibrate ? CHORE_CALIBRATE : 0) |
                   (thread_context(state)->frame ? 0 : CHORE_THREADS));
    cache_unlock();
}

static void on_pause(void *unused, bool paused) {
    (void)unused;
    if (!paused && !ruby_native_thread_p())
        request_from_outside(CHORE_HOOKS);
}

/* Each job costs compiled code one exit to the interpreter, so none is asked for without need. */
static void on_flush(void *unused) {
    (void)unused;
    request_from_outside(
        (vms_is_paused(session.recording) ? CHORE_HOOKS : 0) |
        (!RUBY_SINCE(3, 3) && threads_are_many() ? CHORE_THREADS : 0) |
        (session_records(VMS_RECORD_JIT) && !samples_were_all_compiled() ? CHORE_JIT : 0));
}

static void on_fork_in_child(void) {
    cache_reset_lock();
    if (session.features)
        chores_request(CHORE_FORKED);
}

static void at_exit(VALUE unused) {
    (void)unused;
    bool under_command = vms_setting_of(session.recording, VMS_SETTING_UNDER_COMMAND);
    if (session.features && session_stop() != VMS_OK && !under_command)
        fprintf(stderr, "vmscope: %s\n", vms_error());
}

static void mark(void *unused) {
    (void)unused;
    if (rb_during_gc()) {
        cache_forget_mortal_objects(collections_is_full());
        place_forget_lines();
    }
    threads_mark();
}

static void compact(void *unused) {
    (void)unused;
    objects_follow_moves();
}

void session_init(void) {
    /* With no write barrier, this is marked in every collection, and again as marking ends. */
    static const rb_data_type_t root = {.wrap_struct_name = "vmscope",
                                        .function = {.dmark = mark, .dcompact = compact}};
    static const struct rb_ractor_local_storage_type plain_pointer = {0};
    main_ractor_key = rb_ractor_local_storage_ptr_newkey(&plain_pointer);
    rb_ractor_local_storage_ptr_set(main_ractor_key, &session);
    collections_init();
    rb_gc_register_mark_object(TypedData_Wrap_Struct(0, &root, &session));
    backlog_init();
    chores_init(perform);
    pthread_atfork(NULL, NULL, on_fork_in_child);
    rb_set_end_proc(at_exit, Qnil);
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
                     .defaults = VMS_RECORD_GC |
                                 (*jit ? VMS_RECORD_SAMPLES | VMS_RECORD_JIT : VMS_RECORD_CALLS),
                     .flags = VMS_HOST_TIERS | (options ? VMS_HOST_GUEST : VMS_HOST_INJECTED),
                     .on_tick = on_tick,
                     .on_pause = on_pause,
                     .on_flush = on_flush,
                     .calibration_loop = calibration_loop};
    return vms_start(&host, options, recording);
}

vms_status session_start(const vms_options *options) {
    vms_recording *recording;
    VALUE name = session_ask("jit_name");
    const char *jit = RB_TYPE_P(name, T_STRING) ? StringValueCStr(name) : "";
    vms_status status = start_recorder(options, jit, &recording);
    if (status != VMS_OK)
        return status;
    vms_recording *previous = session.recording;
    cache_lock();
    session = (session_state){.recording = recording,
                              .zjit = strcmp(jit, "ZJIT") == 0,
                              .features = vms_setting_of(recording, VMS_SETTING_FEATURES)};
    cache_unlock();
    RB_GC_GUARD(name);
    vms_release(previous);
    global_lock_start();
    session_ask("started");
    threads_start();
    vms_span_begin(threads_probe(), VMS_FN_PROFILER);
    /* Samples see the collector for themselves, and its hooks slow every allocation down. */
    if (session_records(VMS_RECORD_GC | VMS_RECORD_LIVE | VMS_RECORD_CALLS))
        collections_start();
    if (session_records(VMS_RECORD_ALLOC))
        objects_start();
    lifecycle_watch();
    if (session_records(VMS_RECORD_LOCKS))
        locks_watch();
    vms_span_end(threads_probe(), VMS_FN_PROFILER);
    session.booting = options ? NULL : vm_current_context();
    perform(CHORE_HOOKS);
    session.booting = NULL;
    return VMS_OK;
}

vms_status session_stop(void) {
    if (!session.features)
        return vms_stop(session.recording);
    if (chores_pending(CHORE_FORKED))
        perform(CHORE_FORKED);
    update_hooks(false);
    session_catch_up();
    session_ask("stopping");
    /* The last census needs a collection, which is not the program's and is not counted. */
    if (session_records(VMS_RECORD_LIVE)) {
        collections_stop();
        vms_span_begin(threads_probe(), VMS_FN_PROFILER);
        objects_prepare_census();
        /* Finalisers have run, and so may another thread that stopped the recording. */
        if (!session.features)
            return vms_stop(session.recording);
    }
    objects_stop();
    collections_stop();
    global_lock_stop();
    threads_stop();
    types_forget();
    session.features = 0;
    return vms_stop(session.recording);
}
