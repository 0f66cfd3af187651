/* Calls through NativeCall. The interpreter makes them with libffi, and compiled code directly. */
#include <pthread.h>

#include "calls.h"
#include "hooks.h"

/* From jit/internal.h, which needs a header that is not installed. */
void MVM_jit_emit_call_c(MVMThreadContext *tc, MVMJitCompiler *compiler, MVMJitGraph *plan,
                         MVMJitCallC *call);
void MVM_jit_emit_runnativecall(MVMThreadContext *tc, MVMJitCompiler *compiler, MVMJitGraph *plan,
                                MVMJitRunNativeCall *call);

/* The call whose arguments the VM is converting. That may throw, so it has not begun yet. */
static _Thread_local struct {
    const char *symbol;
    frame_identity caller;
} pending;

static pthread_mutex_t names_lock = PTHREAD_MUTEX_INITIALIZER;
static vms_map names; /* By entry point. The JIT compiles only calls that have been interpreted. */

static void begin_call(moar_thread *thread, vms_fn fn, frame_identity caller) {
    uint32_t count = atomic_load_explicit(&thread->native_count, memory_order_relaxed);
    if (count < MOST_NESTED_NATIVES)
        thread->natives[count] = (native_call){fn, caller};
    atomic_store_explicit(&thread->native_count, count + 1, memory_order_release);
    if (session_records(VMS_RECORD_CALLS))
        calls_open(
            thread,
            (open_call){.frame = caller, .fn = fn, .tier = VMS_TIER_NATIVE, .is_guest = true});
}

static void end_call(void) {
    moar_thread *thread = this_thread;
    if (!thread)
        return;
    uint32_t count = atomic_load_explicit(&thread->native_count, memory_order_relaxed);
    atomic_store_explicit(&thread->native_count, count - 1, memory_order_release);
    if (session_records(VMS_RECORD_CALLS))
        calls_close(thread);
}

static void prepare_call(MVMThreadContext *tc, MVMObject *site) {
    pending.symbol = MVM_nativecall_get_nc_body(tc, site)->sym_name;
    pending.caller = tc->cur_frame->work;
}

static void on_dispatch(MVMThreadContext *tc, MVMObject *type, MVMObject *site, MVMArgs arguments) {
    prepare_call(tc, site);
    MVM_nativecall_dispatch(tc, type, site, arguments);
}

static MVMObject *on_invoke(MVMThreadContext *tc, MVMObject *type, MVMObject *site,
                            MVMObject *arguments) {
    prepare_call(tc, site);
    return MVM_nativecall_invoke(tc, type, site, arguments);
}

static vms_fn name_entry(void (*entry)(void), const char *symbol) {
    vms_fn fn = symbol && *symbol ? vms_fn_intern(VMS_KIND_NATIVE, symbol, NULL, 0) : 0;
    pthread_mutex_lock(&names_lock);
    vms_fn known = (vms_fn)vms_map_get(&names, (uintptr_t)entry, 0);
    if (!fn)
        fn = known ? known : vms_fn_from_symbol((const void *)entry);
    if (fn != known) {
        vms_map_put(&names, (uintptr_t)entry, 0, fn);
        vms_fn_runs_at(fn, (uintptr_t)entry);
    }
    pthread_mutex_unlock(&names_lock);
    return fn;
}

/* The thread is marked as blocked by now, so its frames may be moving. */
static void on_ffi_call(ffi_cif *signature, void (*entry)(void), void *result, void **arguments) {
    if (this_thread)
        begin_call(this_thread, name_entry(entry, pending.symbol), pending.caller);
    pending.symbol = NULL;
    ffi_call(signature, entry, result, arguments);
    end_call();
}

static void begin_compiled_call(uint64_t fn) {
    moar_thread *thread = this_thread;
    if (thread)
        begin_call(thread, (vms_fn)fn, thread->tc->cur_frame->work);
}

/* No machine register is live across a native call, so a call may go on either side of it. */
static void on_emit_call(MVMThreadContext *tc, MVMJitCompiler *compiler, MVMJitGraph *plan,
                         MVMJitRunNativeCall *call) {
    MVMJitCallArg fn = {MVM_JIT_LITERAL, {name_entry((void (*)(void))call->entry_point, NULL)}};
    MVMJitCallC before = {(void *)begin_compiled_call, &fn, 1, MVM_JIT_RV_VOID, 0, 0};
    MVMJitCallC after = {(void *)end_call, NULL, 0, MVM_JIT_RV_VOID, 0, 0};
    MVM_jit_emit_call_c(tc, compiler, plan, &before);
    MVM_jit_emit_runnativecall(tc, compiler, plan, call);
    MVM_jit_emit_call_c(tc, compiler, plan, &after);
}

const hook native_hooks[] = {HOOK(MVM_nativecall_dispatch, on_dispatch),
                             HOOK(MVM_nativecall_invoke, on_invoke),
                             HOOK(ffi_call, on_ffi_call),
                             HOOK(MVM_jit_emit_runnativecall, on_emit_call),
                             {0}};
