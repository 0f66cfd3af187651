/* The VM's profiling instructions call all of these in place of its own profiler. Those that do
 * nothing have a hook elsewhere that is told more, and that works without instrumented code. */
#include "calls.h"
#include "hooks.h"

static void on_spesh_start(MVMThreadContext *tc) {
    moar_thread *thread = threads_adopt(tc);
    if (thread)
        vms_compile_begin(thread->recorded);
}

static void on_spesh_end(MVMThreadContext *tc) {
    (void)tc;
    if (this_thread)
        vms_compile_end(this_thread->recorded);
}

/* Compiled code has no profiling instruction for a native call, so natives.c sees all such calls.
 * The VM follows this one with that of a return, which must find something to close. */
static void on_enter_native(MVMThreadContext *tc, MVMObject *site) {
    (void)site;
    if (this_thread)
        calls_open(this_thread, (open_call){.frame = tc->cur_frame->work, .is_guest = true});
}

static MVMProfileContinuationData *save_nothing(MVMThreadContext *tc, const MVMFrame *root) {
    (void)tc, (void)root;
    return NULL;
}

static void ignore(MVMThreadContext *tc) { (void)tc; }
static void ignore_amount(MVMThreadContext *tc, MVMuint64 amount) { (void)tc, (void)amount; }

static void ignore_start(MVMThreadContext *tc, MVMuint32 is_full, MVMuint32 is_trigger) {
    (void)tc, (void)is_full, (void)is_trigger;
}

static void ignore_roots(MVMThreadContext *tc, MVMuint64 count, MVMThreadContext *owner) {
    (void)tc, (void)count, (void)owner;
}

const hook profiler_hooks[] = {HOOK(MVM_profile_log_enter, calls_on_enter),
                               HOOK(MVM_profile_log_exit, calls_on_exit),
                               HOOK(MVM_profile_log_unwind, calls_on_unwind),
                               HOOK(MVM_profile_log_enter_native, on_enter_native),
                               HOOK(MVM_profiler_log_spesh_start, on_spesh_start),
                               HOOK(MVM_profiler_log_spesh_end, on_spesh_end),
                               HOOK(MVM_profile_log_continuation_control, save_nothing),
                               HOOK(MVM_profiler_log_gc_start, ignore_start),
                               HOOK(MVM_profiler_log_gc_end, ignore),
                               HOOK(MVM_profiler_log_gen2_roots, ignore_roots),
                               HOOK(MVM_profiler_log_unmanaged_data_promoted, ignore_amount),
                               HOOK(MVM_profiler_log_osr, ignore_amount),
                               HOOK(MVM_profiler_log_deopt_one, ignore),
                               HOOK(MVM_profiler_log_deopt_all, ignore),
                               {0}};
