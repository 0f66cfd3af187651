/* The two ways into a JVM: as an agent when it starts, and by `vmscope attach`. */
#include <dlfcn.h>
#include <unistd.h>

#include "../common/naps.h"
#include "control.h"
#include "jit/vm_structs.h"
#include "layout.h"
#include "perf_counters.h"
#include "session.h"

/* The VM refuses to start unless this succeeds, so it does even if nothing can be recorded. */
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    (void)options;
    (void)reserved;
    control_start(vm, NULL);
    return JNI_OK;
}

static pid_t attached_process;

/* Version 17 gives itself out before it is ready for other threads. Its last step is to note the
 * time in this counter. */
static bool has_started(JavaVM *vm) {
    if (!vm_structs_open(vm) || !layout_flag("UsePerfData"))
        return true;
    return perf_counter_value(perf_counter_find("sun.rt.vmInitDoneTime")) != 0;
}

static JavaVM *await_vm(void) {
    enum { NAP_NS = 10000000 };
    void *library = dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD);
    jint (*list_vms)(JavaVM **, jsize, jsize *) =
        library ? (jint(*)(JavaVM **, jsize, jsize *))dlsym(library, "JNI_GetCreatedJavaVMs")
                : NULL;
    while (list_vms && vms_attach_is_wanted()) {
        JavaVM *vm = NULL;
        jsize count = 0;
        if (list_vms(&vm, 1, &count) == JNI_OK && count == 1 && has_started(vm))
            return vm;
        nap_ns(NAP_NS);
    }
    return NULL;
}

/* The thread is a Java thread only for as long as it takes to start or stop. */
static JNIEnv *join_vm(JavaVM *vm) {
    JavaVMAttachArgs how = {.version = JNI_VERSION_1_8, .name = "vmscope"};
    JNIEnv *jni = NULL;
    return (*vm)->AttachCurrentThreadAsDaemon(vm, (void **)&jni, &how) == JNI_OK ? jni : NULL;
}

static const char *start_attached(void) {
    JavaVM *vm = await_vm();
    JNIEnv *jni = vm ? join_vm(vm) : NULL;
    if (!jni)
        return "its JVM is not running, or takes no new thread";
    attached_process = getpid();
    const char *refusal = control_start(vm, jni);
    (*vm)->DetachCurrentThread(vm);
    return refusal;
}

/* A forked child has no VM to ask, and neither has a process whose VM has died. */
static void stop_attached(void) {
    if (attached_process != getpid() || !session_enter())
        return;
    JavaVM *vm = session.vm;
    session_leave();
    JNIEnv *jni = join_vm(vm);
    control_stop(jni);
    if (jni)
        (*vm)->DetachCurrentThread(vm);
}

JNIEXPORT void vmscope_attach(const vms_channel *channel) {
    vms_attach_serve(channel, start_attached, stop_attached);
}
