#include "session.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>

#include "jit/jit.h"
#include "jit/vm_structs.h"
#include "layout.h"
#include "methods.h"
#include "origins.h"

jvm_session session;

/* Keeps the VM's death and the end of an attach apart. */
static pthread_mutex_t control = PTHREAD_MUTEX_INITIALIZER;
static bool is_open;              /* Atomic. */
static uint32_t callbacks_inside; /* Atomic. */

bool session_enter(void) {
    __atomic_fetch_add(&callbacks_inside, 1, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&is_open, __ATOMIC_SEQ_CST))
        return true;
    session_leave();
    return false;
}

void session_leave(void) { __atomic_fetch_sub(&callbacks_inside, 1, __ATOMIC_SEQ_CST); }

/* False if a callback is still inside after two seconds, as when a debugger has suspended it. */
static bool close_to_callbacks(void) {
    enum { NAP_NS = 200000, MOST_NAPS = 10000 };
    __atomic_store_n(&is_open, false, __ATOMIC_SEQ_CST);
    for (int naps = 0; __atomic_load_n(&callbacks_inside, __ATOMIC_SEQ_CST); naps++) {
        if (naps == MOST_NAPS)
            return false;
        nanosleep(&(struct timespec){0, NAP_NS}, NULL);
    }
    return true;
}

bool session_listen(jvmtiEvent event) {
    return !(*session.jvmti)->SetEventNotificationMode(session.jvmti, JVMTI_ENABLE, event, NULL);
}

void session_free(void *memory) { (*session.jvmti)->Deallocate(session.jvmti, memory); }

jfieldID session_field(JNIEnv *jni, const char *class_name, const char *name, const char *type) {
    jclass klass = (*jni)->FindClass(jni, class_name);
    jfieldID field = klass ? (*jni)->GetFieldID(jni, klass, name, type) : NULL;
    (*jni)->ExceptionClear(jni);
    return field;
}

void session_go_live(JNIEnv *jni) {
    methods_start();
    origins_start(jni);
}

static void JNICALL on_vm_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread) {
    (void)jvmti;
    (void)thread;
    session_go_live(jni);
}

static void JNICALL on_vm_death(jvmtiEnv *jvmti, JNIEnv *jni) {
    (void)jvmti;
    session_stop(jni);
}

static void on_flush(void *context) {
    (void)context;
    jit_flush();
}

const char *session_start(JavaVM *vm, bool is_attached) {
    static const jvmtiEventCallbacks callbacks = {
        .VMInit = on_vm_init, .VMDeath = on_vm_death, .ClassPrepare = origins_on_class_prepare};
    if (!layout_read(vm))
        return "its JVM is not HotSpot";
    char runtime[32];
    (void)snprintf(runtime, sizeof runtime, "HotSpot %d", layout.version);
    vms_host host = {.size = sizeof host,
                     .runtime = runtime,
                     .supported = VMS_RECORD_SAMPLES | VMS_RECORD_JIT | VMS_RECORD_TYPES,
                     .defaults = VMS_RECORD_SAMPLES | VMS_RECORD_JIT,
                     .on_flush = on_flush,
                     .flags = VMS_HOST_TIERS | (is_attached ? 0 : VMS_HOST_INJECTED)};
    session = (jvm_session){.vm = vm, .is_attached = is_attached};
    if (vms_start(&host, NULL, &session.recording) != VMS_OK)
        return vms_error();
    if ((*vm)->GetEnv(vm, (void **)&session.jvmti, JVMTI_VERSION_1_2) != JNI_OK)
        return "its JVM has no tool interface";
    is_open = true;
    jit_start();
    (*session.jvmti)->SetEventCallbacks(session.jvmti, &callbacks, sizeof callbacks);
    session_listen(JVMTI_EVENT_VM_INIT);
    session_listen(JVMTI_EVENT_VM_DEATH);
    return NULL;
}

void session_stop(JNIEnv *jni) {
    (void)jni;
    pthread_mutex_lock(&control);
    if (is_open) {
        jit_stop();
        close_to_callbacks();
        vms_stop(session.recording);
        methods_stop();
        origins_stop();
    }
    pthread_mutex_unlock(&control);
}
