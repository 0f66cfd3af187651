/* Starts and stops the recording for `vmscope attach`. Its threads are unknown to Ruby and cannot
 * take the global lock, so they ask for a postponed job. Ruby gives that to the thread that ran
 * last, which may be asleep, so they go on asking. */
#include "../../common/naps.h"
#include "cache.h"
#include "control.h"
#include "headroom.h"
#include "session.h"

#include <pthread.h>
#include <ruby/vm.h>
#include <stdatomic.h>
#include <stdio.h>

/* The last census of live objects needs the job, and is worth a longer wait. */
enum { ASKING_MS = 2, PATIENCE_MS = 500, PATIENCE_FOR_A_CENSUS_MS = 3000, IDLE_ASKING_MS = 50 };

/* The process may not see our files, and `require` is refused inside a job. */
static const unsigned char ruby_half[] = {
#include "ruby_half.h"
    0};

void Init_vmscope_native(void);

static atomic_bool start_is_wanted, stop_is_wanted, stop_is_being_asked_for;
static char refusal[256];   /* Published by the end of start_is_wanted. */
static bool ruby_has_ended; /* Under cache_lock. */

static VALUE load_ruby_half(VALUE unused) {
    VALUE module = rb_define_module("VMScope");
    if (rb_const_defined_at(module, rb_intern("Runtime")))
        return unused;
    Init_vmscope_native();
    rb_ext_ractor_safe(false);
    return rb_funcall(rb_mKernel, rb_intern("eval"), 3, rb_str_new_cstr((const char *)ruby_half),
                      rb_const_get(rb_cObject, rb_intern("TOPLEVEL_BINDING")),
                      rb_str_new_cstr("<vmscope>"));
}

static void stop_attached_session(void) {
    if (session.features && vms_setting_of(session.recording, VMS_SETTING_UNDER_COMMAND))
        control_stop();
}

/* False if this is no place to do it. */
static VALUE do_what_is_wanted(VALUE unused) {
    if (rb_funcall(rb_cRactor, rb_intern("current"), 0) !=
        rb_funcall(rb_cRactor, rb_intern("main"), 0))
        return Qfalse;
    if (stop_is_wanted)
        stop_attached_session();
    stop_is_wanted = false;
    if (!start_is_wanted || !vms_attach_is_wanted())
        return Qfalse;
    vm_untraced(load_ruby_half, unused);
    if (control_start(NULL) != VMS_OK)
        snprintf(refusal, sizeof refusal, "%s", vms_error());
    else if (session_records(session.lasting))
        vms_note(session.recording, 0,
                 "Ruby never lets its JIT compile again what has had call hooks, so this process "
                 "stays slower until it is restarted.");
    return Qtrue;
}

static VALUE give_up(VALUE error) {
    VALUE text = rb_obj_as_string(error);
    snprintf(refusal, sizeof refusal, "%s", StringValueCStr(text));
    stop_attached_session();
    return Qnil;
}

static void run_job(void *unused) {
    (void)unused;
    if ((!start_is_wanted && !stop_is_wanted) || session.own_work || headroom_is_short())
        return;
    VALUE failure, result = Qtrue;
    if (!vm_find_fields())
        snprintf(refusal, sizeof refusal,
                 "its Ruby has other internal structures than the adapter "
                 "was built for; rebuild it with 'vmscope build-adapter'");
    else if ((result = vm_uninterrupted(do_what_is_wanted, Qnil, &failure)) == Qundef)
        vm_uninterrupted(give_up, failure, &failure);
    if (result != Qfalse)
        start_is_wanted = false;
}

static void on_end_of_ruby(ruby_vm_t *unused) {
    (void)unused;
    cache_lock();
    ruby_has_ended = true;
    cache_unlock();
}

static void forget_parents_threads(void) {
    cache_reset_lock();
    start_is_wanted = stop_is_being_asked_for = false;
}

static void watch_ruby(void) {
    ruby_vm_at_exit(on_end_of_ruby);
    pthread_atfork(NULL, NULL, forget_parents_threads);
}

static void ask_for_job(void) {
    cache_lock();
#if RUBY_SINCE(3, 3)
    rb_postponed_job_handle_t job = ruby_has_ended ? POSTPONED_JOB_HANDLE_INVALID
                                                   : rb_postponed_job_preregister(0, run_job, NULL);
    if (job != POSTPONED_JOB_HANDLE_INVALID)
        rb_postponed_job_trigger(job);
#else
    if (!ruby_has_ended)
        rb_postponed_job_register_one(0, run_job, NULL);
#endif
    cache_unlock();
}

/* The job may be starting the recording as the command goes. vms_start then refuses, or else the
 * recorder calls `stop`. */
static const char *start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    refusal[0] = '\0';
    for (start_is_wanted = true; start_is_wanted; nap_ns((long)ASKING_MS * NAP_MILLISECOND)) {
        if (!vms_attach_is_wanted())
            break;
        /* Ruby sets this once it has read its options. */
        if (!__atomic_load_n(&rb_argv0, __ATOMIC_ACQUIRE))
            continue;
        pthread_once(&once, watch_ruby);
        ask_for_job();
    }
    return !atomic_exchange(&start_is_wanted, false) && refusal[0] ? refusal : NULL;
}

static void *ask_until_stopped(void *unused) {
    pthread_detach(pthread_self());
    for (; stop_is_wanted; nap_ns((long)IDLE_ASKING_MS * NAP_MILLISECOND))
        ask_for_job();
    stop_is_being_asked_for = false;
    return unused;
}

/* If Ruby is idle, the recording ends now, and its hooks come out when Ruby next runs. */
static void stop(void) {
    vms_recording *recording = vms_active();
    if (!vms_setting_of(recording, VMS_SETTING_UNDER_COMMAND)) {
        vms_release(recording);
        return;
    }
    int patience = vms_records(recording, VMS_RECORD_LIVE) ? PATIENCE_FOR_A_CENSUS_MS : PATIENCE_MS;
    for (stop_is_wanted = true; stop_is_wanted && patience > 0; patience -= ASKING_MS) {
        ask_for_job();
        nap_ns((long)ASKING_MS * NAP_MILLISECOND);
    }
    vms_stop(recording);
    vms_release(recording);
    pthread_t thread;
    if (stop_is_wanted && !atomic_exchange(&stop_is_being_asked_for, true) &&
        pthread_create(&thread, NULL, ask_until_stopped, NULL) != 0)
        stop_is_being_asked_for = false;
}

RUBY_FUNC_EXPORTED vms_attach_entry vmscope_attach;

void vmscope_attach(const vms_channel *channel) { vms_attach_serve(channel, start, stop); }
