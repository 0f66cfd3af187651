/* Starts the recording, and chooses the hooks that it needs. */
#include <stdlib.h>
#include <string.h>

#include "hooks.h"
#include "objects.h"
#include "threads.h"
#include "walk.h"
#include "walk_guard.h"

enum {
    WITHOUT_INSTRUMENTING = VMS_RECORD_SAMPLES | VMS_RECORD_GC | VMS_RECORD_JIT | VMS_RECORD_LOCKS,
    FROM_INSTRUMENTING = VMS_RECORD_CALLS | VMS_RECORD_ALLOC | VMS_RECORD_LIVE
};

/* Rakudo's own options end at the first argument that is not one. */
static bool has_option(const MVMInstance *instance, const char *prefix) {
    for (MVMint64 i = 0; i < instance->num_clargs; i++) {
        const char *argument = instance->raw_clargs[i];
        if (!argument || strncmp(argument, prefix, strlen(prefix)) == 0)
            return argument != NULL;
        if (strcmp(argument, "-I") == 0 || strcmp(argument, "-M") == 0)
            i++;
        else if (*argument && (*argument != '-' || strcmp(argument, "-e") == 0))
            break;
    }
    return false;
}

/* True in a child that Rakudo has started to precompile a module. It runs none of the program, and
 * its parent's wait for it counts as start-up. */
static bool only_precompiles(const MVMInstance *instance) {
    return getenv("RAKUDO_PRECOMP_LOADING") && has_option(instance, "--source-name=");
}

/* The VM applies one kind of instrumentation at most. */
static bool has_other_instrumentation(const MVMInstance *instance) {
    return has_option(instance, "--profile") || instance->coverage_logging ||
           instance->cross_thread_write_logging || instance->debugserver;
}

static void on_destroy_instance(MVMInstance *instance) {
    vms_stop(session.recording);
    session.features = 0;
    MVM_vm_destroy_instance(instance);
}

/* The VM calls this both when the program ends and when it calls `exit`. */
static void on_flush_handles(MVMThreadContext *tc) {
    MVM_io_flush_standard_handles(tc);
    objects_measure_at_exit();
}

static MVMint64 on_fork(MVMThreadContext *tc) {
    MVMint64 pid = MVM_proc_fork(tc);
    if (pid == 0)
        vms_service_start(session.recording);
    return pid;
}

static bool install_hooks(void) {
    static const hook own[] = {
        HOOK(MVM_io_flush_standard_handles, on_flush_handles), HOOK(MVM_proc_fork, on_fork), {0}};
    const hook *const lists[] = {
        own,
        thread_hooks,
        code_hooks,
        instrument_hooks,
        specialisation_hooks,
        native_hooks,
        collection_hooks,
        lock_hooks,
        session.is_instrumented ? profiler_hooks : NULL,
        session.is_instrumented ? object_hooks : NULL,
        session.is_instrumented ? call_hooks : NULL,
        session.is_instrumented ? continuation_hooks : NULL,
        session.is_instrumented || session_records(VMS_RECORD_JIT) ? optimiser_hooks : NULL};
    if (!hooks_install(lists, sizeof lists / sizeof *lists))
        return false;
    /* The launcher calls this, and so does the VM itself under --full-cleanup. */
    static const hook teardown[] = {HOOK(MVM_vm_destroy_instance, on_destroy_instance), {0}};
    static void (*original)(MVMInstance *);
    hooks_install(&(const hook *){teardown}, 1);
    vms_redirect(teardown->name, teardown->replacement, &original);
    return true;
}

static void describe_blind_spots(vms_recording *recording) {
    vms_jit_declare(recording, VMS_JIT_BIT(VMS_JIT_OSR) | VMS_JIT_BIT(VMS_JIT_DEOPT_ONE) |
                                   VMS_JIT_BIT(VMS_JIT_DEOPT_ALL) | VMS_JIT_BIT(VMS_JIT_ABORT) |
                                   VMS_JIT_BIT(VMS_JIT_COMPILED));
    if (session_records(VMS_RECORD_ALLOC))
        vms_note(recording, VMS_RECORD_ALLOC,
                 "MoarVM reports the objects that instructions return. Frames, and objects that "
                 "the VM makes on the way, are not counted, and one that was replaced may count "
                 "several times.");
    if (session_records(VMS_RECORD_LIVE))
        vms_note(recording, VMS_RECORD_LIVE,
                 "A census includes garbage that waits for a collection. An old object waits for a "
                 "full one.");
    if (vms_setting_of(recording, VMS_SETTING_HOLDERS))
        vms_note(recording, VMS_RECORD_LIVE,
                 "What holds the live objects is not available on MoarVM.");
}

/* The loader calls this on the main thread, before the VM has run any bytecode. */
__attribute__((visibility("default"))) void vmscope_moar_start(MVMInstance *instance);

void vmscope_moar_start(MVMInstance *instance) {
    if (session.instance || only_precompiles(instance))
        return;
    bool is_taken = has_other_instrumentation(instance);
    vms_host host = {.size = sizeof host,
                     .runtime = "MoarVM " MVM_VERSION,
                     .supported = WITHOUT_INSTRUMENTING | (is_taken ? 0 : FROM_INSTRUMENTING),
                     .defaults = VMS_RECORD_SAMPLES | VMS_RECORD_GC,
                     .flags = VMS_HOST_INJECTED | VMS_HOST_TIERS | VMS_HOST_REPLACED |
                              VMS_HOST_CALLS_DISTORT,
                     .walk_stack = walk_stack,
                     .interpreter_address = (uintptr_t)MVM_interp_run};
    session.instance = instance;
    session.start_phase = vms_fn_intern(VMS_KIND_PHASE, "(start Rakudo)", NULL, 0);
    session.compile_phase = vms_fn_intern(VMS_KIND_PHASE, "(compile Raku)", NULL, 0);
    if (vms_start(&host, NULL, &session.recording) != VMS_OK)
        return;
    session.features = (vms_features)vms_setting_of(session.recording, VMS_SETTING_FEATURES);
    session.is_instrumented = session_records(FROM_INSTRUMENTING);
    if (!install_hooks()) {
        vms_note(session.recording, 0,
                 "Nothing was recorded: this build of MoarVM binds its own functions directly, or "
                 "does not use libffi.");
        vms_stop(session.recording);
        return;
    }
    describe_blind_spots(session.recording);
    walk_guard_init();
    /* From the very start, because a frame that is running when its code is instrumented goes on
     * with the wrong handlers and inline caches. */
    instance->profiling = session.is_instrumented;
    threads_begin_main(instance->main_thread);
}
