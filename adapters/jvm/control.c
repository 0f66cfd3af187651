#include "control.h"

#include <pthread.h>
#include <stdio.h>

#include "allocations.h"
#include "code_heap.h"
#include "collections.h"
#include "jit/jit.h"
#include "jit/vm_structs.h"
#include "layout.h"
#include "methods.h"
#include "monitors.h"
#include "namer.h"
#include "origins.h"
#include "session.h"
#include "walker.h"
#include "watcher.h"

/* A JVM keeps every core busy while it warms up, so each interrupt is taken from the program. */
enum { USUAL_RATE = 250 };

/* The VM's death and the end of an attach may both stop the recording, on different threads. */
static pthread_mutex_t control_lock = PTHREAD_MUTEX_INITIALIZER;

/* With DebugNonSafepoints, the compilers note the source of every instruction, and not only of
 * safepoints. The code that they make is the same. */
static void ask_for_debug_info(bool is_wanted) {
    static bool was_on;
    bool *flag = vm_flag_address("DebugNonSafepoints");
    if (!flag)
        return;
    if (is_wanted)
        was_on = *flag;
    *flag = is_wanted || was_on;
    if (is_wanted && !was_on && session.is_attached)
        vms_note(session.recording, VMS_RECORD_SAMPLES,
                 "In code that was compiled before the attach, time may be shown at a nearby line, "
                 "or in the caller of an inlined method. To avoid that, start the JVM with "
                 "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints.");
}

static void go_live(JNIEnv *jni) {
    code_heap_open();
    methods_start();
    origins_start(jni);
    threads_go_live(jni);
    watcher_start();
    collections_start();
    monitors_start();
    allocations_start(jni);
}

static void JNICALL on_vm_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread) {
    (void)jvmti;
    (void)thread;
    go_live(jni);
}

static void JNICALL on_vm_death(jvmtiEnv *jvmti, JNIEnv *jni) {
    (void)jvmti;
    control_stop(jni);
}

static const jvmtiEventCallbacks callbacks = {.VMInit = on_vm_init,
                                              .VMDeath = on_vm_death,
                                              .ThreadStart = threads_on_start,
                                              .ThreadEnd = threads_on_end,
                                              .ClassPrepare = origins_on_class_prepare,
                                              .MonitorContendedEnter = monitors_on_wait,
                                              .MonitorContendedEntered = monitors_on_wait_end,
                                              .GarbageCollectionStart = collections_on_pause,
                                              .GarbageCollectionFinish = collections_on_pause_end,
                                              .ObjectFree = allocations_on_free,
                                              .SampledObjectAlloc = allocations_on_sample};

static void on_flush(void *context) {
    (void)context;
    jit_flush();
}

static vms_status start_recording(void) {
    char runtime[32];
    (void)snprintf(runtime, sizeof runtime, "HotSpot %d", layout.version);
    vms_features usual = VMS_RECORD_SAMPLES | VMS_RECORD_JIT | VMS_RECORD_LOCKS |
                         (collections_are_visible() ? VMS_RECORD_GC : 0);
    vms_features all = usual | VMS_RECORD_ALLOC | VMS_RECORD_LIVE | VMS_RECORD_TYPES;
    vms_host host = {.size = sizeof host,
                     .runtime = runtime,
                     .supported = layout.is_usable ? all : VMS_RECORD_SAMPLES,
                     .defaults = layout.is_usable ? usual : VMS_RECORD_SAMPLES,
                     .flags = VMS_HOST_TIERS | VMS_HOST_NO_AGES |
                              (session.is_attached ? 0 : VMS_HOST_INJECTED),
                     .on_flush = on_flush,
                     .walk_stack = walker_sample,
                     .name_stack = namer_name_sample,
                     .frame_size = sizeof(raw_frame),
                     .interpreter_address = (uintptr_t)*session.vm,
                     .alloc_rate = USUAL_ALLOC_RATE,
                     .rate = USUAL_RATE};
    return vms_start(&host, NULL, &session.recording);
}

static const char *start_parts(JavaVM *vm, JNIEnv *jni) {
    if (session.recording)
        return session_is_open() ? "it is being recorded already"
                                 : "its last recording could not be ended";
    if (!layout_read(vm))
        return "its JVM is not HotSpot";
    if (jni && !layout.is_usable)
        return "its HotSpot is neither 17 nor 25";
    session = (jvm_session){.vm = vm, .is_attached = jni != NULL};
    if (start_recording() != VMS_OK)
        return vms_error();
    if ((*vm)->GetEnv(vm, (void **)&session.jvmti, JVMTI_VERSION_1_2) != JNI_OK) {
        vms_note(session.recording, 0, "This JVM has no tool interface, so nothing was recorded.");
        return NULL;
    }
    if (!layout.is_usable)
        vms_note(session.recording, 0,
                 "Stacks can be read only in HotSpot 17 and 25. This profile has the time of each "
                 "thread, and no functions.");
    session_open();
    ask_for_debug_info(true);
    /* Compilations that are under way at the first request for a capability are thrown away. */
    session_can(&(jvmtiCapabilities){.can_generate_garbage_collection_events = 1,
                                     .can_generate_monitor_events = 1});
    allocations_prepare();
    threads_start();
    jit_start();
    (*session.jvmti)->SetEventCallbacks(session.jvmti, &callbacks, sizeof callbacks);
    session_listen(JVMTI_EVENT_VM_DEATH);
    if (jni)
        go_live(jni);
    else
        session_listen(JVMTI_EVENT_VM_INIT);
    return NULL;
}

const char *control_start(JavaVM *vm, JNIEnv *jni) {
    pthread_mutex_lock(&control_lock);
    const char *refusal = start_parts(vm, jni);
    pthread_mutex_unlock(&control_lock);
    return refusal;
}

static void leave_the_vm(void) {
    (*session.jvmti)->DisposeEnvironment(session.jvmti);
    ask_for_debug_info(false);
}

static void stop_parts(JNIEnv *jni) {
    jit_stop();
    if (jni) {
        threads_rename(jni);
        allocations_drop_garbage();
    }
    bool is_empty = session_close();
    watcher_stop();
    if (is_empty)
        collections_stop();
    vms_stop(session.recording);
    if (!is_empty)
        return;
    threads_stop();
    namer_stop();
    methods_stop();
    origins_stop();
    if (session.is_attached && jni)
        leave_the_vm();
    vms_release(session.recording);
    session.recording = NULL;
}

void control_stop(JNIEnv *jni) {
    pthread_mutex_lock(&control_lock);
    if (session_is_open())
        stop_parts(jni);
    pthread_mutex_unlock(&control_lock);
}
